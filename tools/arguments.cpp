#include "tools/arguments.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include "frontend/parse/parse.h"
#include "ir/limits.h"
#include "ir/print.h"
#include "ir/traverse.h"
#include "runtime/io/npy.h"

namespace weft::tools {
namespace {

namespace interpreter = ir::interpreter;
using interpreter::Value;

weft_dtype dtype_for(ir::Type type) {
  if (const auto dtype = runtime::dtype_named(ir::to_string(type))) {
    return *dtype;
  }
  ir::internal_error("a parameter has a type that the runtime lacks");
}

/// The sizes and the inputs: all that may be given a value.
std::vector<ir::Symbol> settable_symbols(const ir::Program& program) {
  std::vector<ir::Symbol> symbols;
  for (const ir::Symbol& parameter : program.parameters) {
    if (program.tensor(parameter).role != ir::Role::Output) {
      symbols.push_back(parameter);
    }
  }
  for (const ir::SizeBinding& binding : program.sizes) {
    symbols.push_back(binding.size);
  }
  return symbols;
}

ir::Symbol find_settable(const ir::Program& program, const std::string& name) {
  std::string names;
  for (const ir::Symbol& symbol : settable_symbols(program)) {
    if (symbol.name() == name) {
      return symbol;
    }
    names += fmt::format("{}`{}`", names.empty() ? "" : ", ", symbol.name());
  }
  throw UsageError(
      fmt::format("`{}` has no input or size `{}`", program.name, name),
      fmt::format("it has {}; an output's file goes after --out", names.empty() ? "none" : names));
}

/// The exact value of `text`, if it is a literal of the language.
std::optional<long double> parse_literal(const std::string& text) {
  syntax::Expr literal;
  try {
    literal =
        frontend::parse_expression(std::make_shared<ir::SourceFile>(ir::SourceFile{"", text}));
  } catch (const ir::Error&) {
    return std::nullopt;
  }
  if (literal->kind == syntax::Kind::Integer || literal->kind == syntax::Kind::Boolean) {
    const long double magnitude = literal->magnitude;
    return literal->negative ? 0 - magnitude : magnitude;
  }
  return literal->kind == syntax::Kind::Real ? std::optional(literal->real) : std::nullopt;
}

Value read_size(const ir::Program& program, const Assignment& assignment) {
  const long double size = parse_literal(assignment.value).value_or(-1);
  if (size < 0 || size > ir::max_extent || size != std::floor(size)) {
    throw ir::Error(program.location,
                    fmt::format("the size `{}` cannot be `{}`", assignment.name, assignment.value),
                    fmt::format("a size is an integer between 0 and {}", ir::max_extent));
  }
  return static_cast<Value>(size);
}

io::Array read_literal(const ir::Tensor& tensor, const std::string& text) {
  const ir::Type type = tensor.symbol.type();
  const std::optional<long double> number = parse_literal(text);
  const Value value = interpreter::from_real(type, number.value_or(0));
  const long double held = interpreter::to_real(type, value);
  if (!number || (type.is_float() ? std::isinf(held) != std::isinf(*number) : held != *number)) {
    throw ir::Error(tensor.location,
                    fmt::format("`{}` has type {}, which cannot hold `{}`", tensor.symbol.name(),
                                ir::to_string(type), text),
                    "give a literal that fits the type, or a 0-d .npy file");
  }
  io::Array array(dtype_for(type), {});
  interpreter::store(type, value, array.data());
  return array;
}

io::Array read_tensor_file(const ir::Tensor& tensor, const std::string& path) {
  for (const std::string_view extension : {".mtx", ".tns", ".mtx.gz", ".tns.gz"}) {
    if (path.ends_with(extension)) {
      throw Error(fmt::format("{}: error: {} files are not supported yet\nhelp: give a .npy file",
                              path, extension));
    }
  }
  io::Array array = io::read_npy(path);
  if (array.shape().size() != tensor.shape.size()) {
    throw ir::Error(
        tensor.location,
        fmt::format("`{}` is declared with rank {}, but {} has shape {}", tensor.symbol.name(),
                    tensor.shape.size(), path, io::bracketed(array.shape())));
  }
  try {
    return io::convert(std::move(array), dtype_for(tensor.symbol.type()));
  } catch (const Error& error) {
    throw ir::Error(tensor.location, fmt::format("cannot read `{}` from {}: {}",
                                                 tensor.symbol.name(), path, error.what()));
  }
}

/// The value of `unknown` that gives `formula` the value `extent`, if it is linear in `unknown`.
std::optional<Value> solve(const ir::Expr& formula, const ir::Symbol& unknown, int64_t extent,
                           interpreter::Bindings values) {
  const auto at = [&](Value guess) {
    values[unknown] = guess;
    return static_cast<long double>(interpreter::evaluate(formula, values));
  };
  constexpr Value far = 1 << 20;
  const long double scale = at(1) - at(0);
  if (scale == 0 || at(far) != at(0) + (scale * far)) {
    return std::nullopt;
  }
  const Value size = interpreter::from_real(ir::Scalar::I64, (extent - at(0)) / scale);
  return std::clamp<Value>(size, 0, ir::max_extent);
}

/// Learns a size from one dimension of a given tensor, or checks the dimension if all are known.
void match_dimension(const ir::Program& program, const ir::Tensor& tensor, size_t dimension,
                     int64_t extent, interpreter::Bindings& values) {
  const ir::Expr& formula = tensor.shape[dimension];
  std::set<ir::Symbol> unknown = ir::free_variables(formula);
  std::erase_if(unknown, [&](const ir::Symbol& symbol) { return values.contains(symbol); });
  if (unknown.size() == 1 && !program.tensors.contains(*unknown.begin())) {
    if (const std::optional<Value> size = solve(formula, *unknown.begin(), extent, values)) {
      values[*unknown.begin()] = *size;
    }
  } else if (unknown.empty() && interpreter::evaluate(formula, values) != extent) {
    throw ir::Error(tensor.location,
                    fmt::format("dimension {} of `{}` is {}, but must be {} = {}", dimension,
                                tensor.symbol.name(), extent, ir::to_string(formula),
                                interpreter::evaluate(formula, values)));
  }
}

}  // namespace

Arguments read_arguments(const ir::Program& program, const std::vector<Assignment>& assignments) {
  Arguments arguments;
  for (const Assignment& assignment : assignments) {
    const ir::Symbol symbol = find_settable(program, assignment.name);
    if (!program.tensors.contains(symbol)) {
      arguments.values[symbol] = read_size(program, assignment);
      continue;
    }
    const ir::Tensor& tensor = program.tensor(symbol);
    const bool is_literal = tensor.shape.empty() && !assignment.value.ends_with(".npy");
    io::Array array = is_literal ? read_literal(tensor, assignment.value)
                                 : read_tensor_file(tensor, assignment.value);
    if (tensor.role == ir::Role::Scalar) {
      arguments.values[symbol] = interpreter::load(symbol.type(), array.data());
    } else {
      arguments.tensors.emplace(symbol, std::move(array));
    }
  }
  return arguments;
}

std::map<std::string, int64_t> read_estimates(const ir::Program& program,
                                              const std::vector<Assignment>& assignments) {
  std::map<std::string, int64_t> estimates;
  for (const Assignment& assignment : assignments) {
    const ir::Symbol symbol = find_settable(program, assignment.name);
    if (!symbol.type().is_integer() ||
        (program.tensors.contains(symbol) && program.tensor(symbol).role != ir::Role::Scalar)) {
      throw UsageError(fmt::format("`{}` cannot have an estimate", assignment.name),
                       "only a size or an integer scalar can");
    }
    estimates[assignment.name] = read_size(program, assignment);
  }
  return estimates;
}

void add_defaults(const ir::Program& program, Arguments& arguments) {
  for (const ir::Symbol& parameter : program.parameters) {
    const ir::Tensor& tensor = program.tensor(parameter);
    if (tensor.role != ir::Role::Scalar || arguments.values.contains(parameter)) {
      continue;
    }
    if (!tensor.default_value) {
      throw UsageError(fmt::format("the scalar `{}` has no value", parameter.name()),
                       fmt::format("give it as {}=VALUE", parameter.name()));
    }
    arguments.values[parameter] = interpreter::from_constant(tensor.default_value);
  }
}

void infer_sizes(const ir::Program& program, Arguments& arguments) {
  // One size may open the way to another, and the last round only checks.
  for (size_t round = 0; round <= program.sizes.size(); ++round) {
    for (const auto& [symbol, array] : arguments.tensors) {
      for (size_t dimension = 0; dimension < array.shape().size(); ++dimension) {
        match_dimension(program, program.tensor(symbol), dimension, array.shape()[dimension],
                        arguments.values);
      }
    }
  }
}

io::Array allocate(const ir::Tensor& tensor, const interpreter::Shape& shape) {
  const int64_t bytes = interpreter::count_elements(tensor, shape) * tensor.symbol.type().bytes();
  try {
    return {dtype_for(tensor.symbol.type()), shape};
  } catch (const Error&) {
    throw ir::Error(tensor.location,
                    fmt::format("out of memory: `{}` has shape {}, and needs {} bytes",
                                tensor.symbol.name(), io::bracketed(shape), bytes));
  }
}

}  // namespace weft::tools
