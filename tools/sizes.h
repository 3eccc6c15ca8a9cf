// Finds sizes from the shapes of tensors, when perhaps only some of the inputs are given.
#pragma once

#include <map>
#include <optional>

#include "ir/interpreter/entry.h"
#include "ir/program.h"

namespace weft::tools {

using Shapes = std::map<ir::Symbol, ir::interpreter::Shape>;

struct Solution {
  ir::Symbol size;
  ir::interpreter::Value value = 0;
  bool falls_short = false;  // It was rounded down.
};

/// What gives `formula` the value `extent`, if `values` lacks just one size and it is linear in it.
std::optional<Solution> solve_size(const ir::Program& program, const ir::Expr& formula,
                                   int64_t extent, ir::interpreter::Bindings values);

/// Adds the sizes that follow from `shapes`. Throws an `ir::Error` if those disagree.
void infer_sizes(const ir::Program& program, const Shapes& shapes,
                 ir::interpreter::Bindings& values);

}  // namespace weft::tools
