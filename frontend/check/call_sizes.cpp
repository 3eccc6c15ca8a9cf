#include "frontend/check/call_sizes.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/check/describe.h"
#include "frontend/check/linear_form.h"
#include "frontend/check/sizes.h"

namespace weft::frontend {
namespace {

using ir::Op;

/// What the caller knows about the shape of one parameter.
struct GivenShape {
  const ir::Tensor* parameter = nullptr;
  std::vector<ir::Expr> extents;  // Empty where nothing implies one.
  ir::Location location;
  bool is_const = false;
};

std::vector<GivenShape> given_shapes(const CallOperands& operands, const Caller& caller) {
  std::vector<GivenShape> shapes;
  for (const Argument& argument : operands.arguments) {
    GivenShape& given = shapes.emplace_back(GivenShape{argument.parameter, {}, argument.location});
    for (const ir::Symbol& index : argument.indices) {
      given.extents.push_back(caller.extents.of(index, {{argument.value}}, argument.location));
    }
    given.is_const = argument.value.op() == Op::Access &&
                     caller.program.tensor(argument.value.symbol()).is_const;
  }
  for (const Result& result : operands.results) {
    if (result.entity->symbol) {
      const std::vector<ir::Expr>& shape = caller.program.tensor(result.entity->symbol).shape;
      shapes.push_back(
          {result.output, {shape.end() - result.output->rank, shape.end()}, result.name.location});
    }
  }
  return shapes;
}

/// A program whose inputs have just the dimensions that are known. Its `const` inputs are those
/// that are so in the caller, whose prepare step then sees the sizes that they give.
ir::Program signature_of(const std::vector<GivenShape>& shapes) {
  ir::Program signature;
  for (const GivenShape& given : shapes) {
    ir::Tensor known = *given.parameter;
    known.role = ir::Role::Input;
    known.is_const = given.is_const;
    for (int i = 0; i < known.rank; ++i) {
      known.shape[i] = given.extents[i] ? known.shape[i] : integer(0);
    }
    signature.parameters.push_back(known.symbol);
    signature.tensors.emplace(known.symbol, known);
  }
  return signature;
}

/// The `size` of `extent == scale * size + offset`. An extent that is written in that very form
/// gives it back as written, so that the two kernels' sizes are seen to be the same.
ir::Expr solve(const ir::Expr& extent, const ir::Expr& scale, const ir::Expr& offset) {
  const auto other_operand = [](const ir::Expr& whole, Op op, const ir::Expr& part) {
    if (whole.op() != op || (whole.arg(0) != part && whole.arg(1) != part)) {
      return ir::Expr();
    }
    return whole.arg(whole.arg(0) == part ? 1 : 0);
  };
  ir::Expr scaled = other_operand(extent, Op::Add, offset);
  scaled = scaled ? scaled : minus(extent, offset);
  const std::optional<int64_t> divisor = constant_difference(scale, integer(0));
  if (divisor == 1) {
    return scaled;
  }
  if (const ir::Expr factor = other_operand(scaled, Op::Mul, scale)) {
    return factor;
  }
  const std::optional<int64_t> dividend = constant_difference(scaled, integer(0));
  return divisor > 0 && dividend >= 0 ? integer(*dividend / *divisor)
                                      : ir::make(Op::FloorDiv, {scaled, scale});
}

class CallSizes {
 public:
  CallSizes(const ir::Program& callee, const Caller& caller, ir::Substitution& values)
      : callee_(callee), caller_(caller), values_(values) {}

  void run(const std::vector<GivenShape>& shapes, const ir::Location& call) {
    std::vector<ir::Symbol> sizes;
    for (const ir::SizeBinding& binding : callee_.sizes) {
      sizes.push_back(binding.size);
    }
    for (const ir::SizeBinding& binding : find_size_bindings(signature_of(shapes), sizes)) {
      bind(binding,
           *std::ranges::find(shapes, &callee_.tensor(binding.tensor), &GivenShape::parameter));
    }
    for (const ir::Symbol& size : sizes) {
      if (!values_.contains(size)) {
        throw ir::Error(call,
                        fmt::format("nothing in this call gives the size `{}` of `{}`", size.name(),
                                    callee_.name),
                        "declare the shape of an argument, as in `let t: f32[N]`");
      }
    }
    for (const GivenShape& given : shapes) {
      for (int i = 0; i < given.parameter->rank; ++i) {
        if (given.extents[i]) {
          require_extent(given, i);
        }
      }
    }
  }

 private:
  void bind(const ir::SizeBinding& binding, const GivenShape& given) {
    const ir::Expr& extent = given.extents[binding.dimension];
    const ir::Expr size = solve(extent, ir::substitute(binding.scale, values_),
                                ir::substitute(binding.offset, values_));
    values_[binding.size] = size;
    if (size != extent && ir::as_integer(size).value_or(-1) < 0) {
      add_requirement(
          caller_.program,
          {ir::make(Op::GreaterEqual, {size, integer(0)}),
           {fmt::format("the size `{}` of `{}` would be ", binding.size.name(), callee_.name),
            size},
           given.location});
    }
  }

  void require_extent(const GivenShape& given, int dimension) const {
    const ir::Expr& actual = given.extents[dimension];
    const ir::Expr& declared = given.parameter->shape[dimension];
    const ir::Expr wanted = ir::substitute(declared, values_);
    const std::string lead = fmt::format("`{}` needs dimension {} of its `{}` to be ", callee_.name,
                                         dimension, given.parameter->symbol.name());
    const std::optional<int64_t> difference = constant_difference(actual, wanted);
    if (!difference) {
      add_requirement(caller_.program, {ir::make(Op::Equal, {actual, wanted}),
                                        {lead, wanted, ", but it is ", actual},
                                        given.location});
    } else if (difference != 0) {
      throw ir::Error(given.location, lead + describe(wanted) + ", but it is " + describe(actual),
                      fmt::format("it is declared as {} at {}", describe(declared),
                                  to_string(given.parameter->location)));
    }
  }

  const ir::Program& callee_;
  const Caller& caller_;
  ir::Substitution& values_;
};

}  // namespace

void bind_call_sizes(const ir::Program& callee, const CallOperands& operands,
                     const ir::Location& call, const Caller& caller, ir::Substitution& values) {
  CallSizes(callee, caller, values).run(given_shapes(operands, caller), call);
}

}  // namespace weft::frontend
