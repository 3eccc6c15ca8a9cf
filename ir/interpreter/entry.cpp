#include "ir/interpreter/entry.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "ir/interpreter/operations.h"
#include "ir/limits.h"
#include "ir/print.h"
#include "ir/traverse.h"

namespace weft::ir::interpreter {
namespace {

void check_rank(const Tensor& tensor, const Operand& operand) {
  if (operand.shape.size() != tensor.shape.size()) {
    throw Error(tensor.location,
                fmt::format("`{}` is declared with rank {}, but its data has shape {}",
                            tensor.symbol.name(), tensor.shape.size(), to_string(operand.shape)));
  }
}

Value bind_size(const Program& program, const SizeBinding& binding, const Operands& operands,
                const Bindings& bindings) {
  const Tensor& tensor = program.tensor(binding.tensor);
  const int64_t extent = operands.at(binding.tensor).shape[binding.dimension];
  const Value scaled = apply(Op::Sub, Scalar::I64, extent, evaluate(binding.offset, bindings));
  const Value size = apply(Op::FloorDiv, Scalar::I64, scaled, evaluate(binding.scale, bindings));
  if (size < 0 || size > max_extent) {
    throw Error(
        tensor.location,
        fmt::format("dimension {} of `{}` is {}, which makes the size `{}` {}", binding.dimension,
                    tensor.symbol.name(), extent, binding.size.name(), size),
        fmt::format("a size is between 0 and {}", max_extent));
  }
  return size;
}

/// Says where the sizes in `extent` came from, since the mistake may as well be there.
std::string explain_sizes(const Program& program, const Expr& extent, const Bindings& bindings) {
  std::string text;
  for (const SizeBinding& binding : program.sizes) {
    if (uses(extent, binding.size)) {
      text += fmt::format("{}`{}` is {}, from dimension {} of `{}`", text.empty() ? "" : "; ",
                          binding.size.name(), bindings.at(binding.size), binding.dimension,
                          binding.tensor.name());
    }
  }
  return text;
}

void check_shape(const Program& program, const Tensor& tensor, const Shape& actual,
                 const Bindings& bindings) {
  const Shape declared = shape_of(tensor, bindings);
  for (size_t dimension = 0; dimension < declared.size(); ++dimension) {
    if (actual[dimension] == declared[dimension]) {
      continue;
    }
    const Expr& extent = tensor.shape[dimension];
    const std::string formula = as_integer(extent) ? "" : ir::to_string(extent) + " = ";
    throw Error(tensor.location,
                fmt::format("dimension {} of `{}` is {}, but must be {}{}", dimension,
                            tensor.symbol.name(), actual[dimension], formula, declared[dimension]),
                explain_sizes(program, extent, bindings));
  }
}

void check_fixed(const Program& program, const Bindings& bindings) {
  for (const auto& [symbol, constant] : program.fixed) {
    const Value actual = bindings.at(symbol);
    const Value fixed = from_constant(constant);
    if (actual != fixed) {
      throw Error(program.location,
                  fmt::format("`{}` is {}, but was fixed at {}", symbol.name(),
                              to_string(symbol.type(), actual), to_string(symbol.type(), fixed)));
    }
  }
}

void check_requirement(const Requirement& requirement, const Bindings& bindings) {
  if (evaluate(requirement.condition, bindings) != 0) {
    return;
  }
  std::string text;
  for (const auto& piece : requirement.message) {
    const Expr* value = std::get_if<Expr>(&piece);
    text += value != nullptr ? to_string(value->type(), evaluate(*value, bindings))
                             : std::get<std::string>(piece);
  }
  throw Error(requirement.location, text);
}

}  // namespace

Bindings bind_sizes(const Program& program, const Operands& operands) {
  Bindings bindings;
  for (const auto& [symbol, operand] : operands) {
    check_rank(program.tensor(symbol), operand);
    if (program.tensor(symbol).role == Role::Scalar) {
      bindings[symbol] = load(symbol.type(), operand.data);
    }
  }
  for (const SizeBinding& binding : program.sizes) {
    const Value size = bind_size(program, binding, operands, bindings);
    bindings[binding.size] = size;
  }
  check_fixed(program, bindings);
  for (const auto& [symbol, tensor] : program.tensors) {
    const auto given = operands.find(symbol);
    const Shape shape = given != operands.end() ? given->second.shape : shape_of(tensor, bindings);
    check_shape(program, tensor, shape, bindings);
  }
  for (const Requirement& requirement : program.requirements) {
    check_requirement(requirement, bindings);
  }
  return bindings;
}

Shape shape_of(const Tensor& tensor, const Bindings& bindings) {
  Shape shape;
  for (const Expr& formula : tensor.shape) {
    const Value extent = evaluate(formula, bindings);
    if (extent < 0 || extent > max_extent) {
      throw Error(tensor.location,
                  fmt::format("dimension {} of `{}` would be {} = {}, which is {}", shape.size(),
                              tensor.symbol.name(), ir::to_string(formula), extent,
                              extent < 0 ? "negative" : "too large"),
                  fmt::format("an extent is between 0 and {}", max_extent));
    }
    shape.push_back(extent);
  }
  return shape;
}

long double count_points(const Shape& shape) {
  long double count = 1;
  for (const int64_t extent : shape) {
    count *= extent;
  }
  return count;
}

int64_t count_elements(const Tensor& tensor, const Shape& shape) {
  const long double count = count_points(shape);
  if (count > max_extent) {
    throw Error(tensor.location,
                fmt::format("`{}` would have shape {}, which is too large for any memory",
                            tensor.symbol.name(), to_string(shape)));
  }
  return static_cast<int64_t>(count);
}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const int64_t extent : shape) {
    text += (text.empty() ? "" : ", ") + std::to_string(extent);
  }
  return "[" + text + "]";
}

}  // namespace weft::ir::interpreter
