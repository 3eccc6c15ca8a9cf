#include "tools/sizes.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "ir/limits.h"
#include "ir/print.h"
#include "ir/traverse.h"

namespace weft::tools {
namespace {

namespace interpreter = ir::interpreter;
using interpreter::Value;

std::set<ir::Symbol> unknowns_of(const ir::Expr& formula, const interpreter::Bindings& values) {
  std::set<ir::Symbol> unknown = ir::free_variables(formula);
  std::erase_if(unknown, [&](const ir::Symbol& symbol) { return values.contains(symbol); });
  return unknown;
}

/// Learns a size from one dimension of a given tensor, or checks the dimension if all are known.
void match_dimension(const ir::Program& program, const ir::Tensor& tensor, size_t dimension,
                     int64_t extent, interpreter::Bindings& values) {
  const ir::Expr& formula = tensor.shape[dimension];
  if (const std::optional<Solution> solution = solve_size(program, formula, extent, values)) {
    values[solution->size] = solution->value;
  } else if (unknowns_of(formula, values).empty() &&
             interpreter::evaluate(formula, values) != extent) {
    throw ir::Error(tensor.location,
                    fmt::format("dimension {} of `{}` is {}, but must be {} = {}", dimension,
                                tensor.symbol.name(), extent, ir::to_string(formula),
                                interpreter::evaluate(formula, values)));
  }
}

}  // namespace

std::optional<Solution> solve_size(const ir::Program& program, const ir::Expr& formula,
                                   int64_t extent, interpreter::Bindings values) {
  const std::set<ir::Symbol> unknowns = unknowns_of(formula, values);
  if (unknowns.size() != 1 || program.tensors.contains(*unknowns.begin())) {
    return std::nullopt;
  }
  const ir::Symbol& unknown = *unknowns.begin();
  const auto at = [&](Value guess) {
    values[unknown] = guess;
    return static_cast<long double>(interpreter::evaluate(formula, values));
  };
  constexpr Value far = 1 << 20;
  const long double scale = at(1) - at(0);
  if (scale == 0 || at(far) != at(0) + (scale * far)) {
    return std::nullopt;
  }
  const Value size = std::clamp<Value>(
      interpreter::from_real(ir::Scalar::I64, (extent - at(0)) / scale), 0, ir::max_extent);
  return Solution{unknown, size, at(size) < extent};
}

void infer_sizes(const ir::Program& program, const Shapes& shapes, interpreter::Bindings& values) {
  // One size may open the way to another, and the last round only checks.
  for (size_t round = 0; round <= program.sizes.size(); ++round) {
    for (const auto& [symbol, shape] : shapes) {
      for (size_t dimension = 0; dimension < shape.size(); ++dimension) {
        match_dimension(program, program.tensor(symbol), dimension, shape[dimension], values);
      }
    }
  }
}

}  // namespace weft::tools
