// Turns expressions, which are graphs, into trees that are short enough to read.
#pragma once

#include <vector>

#include "ir/loop.h"

namespace weft::codegen::cuda {

/// Spells out arithmetic on halves, names the parts that a statement uses twice, and makes
/// statements of long lazy conditions. Nothing is evaluated that would not have been.
ir::Block name_shared_values(ir::Block block);

/// The parts of `expr` that evaluating it is sure to reach, parents first.
std::vector<ir::Expr> certain_parts(const ir::Expr& expr);

}  // namespace weft::codegen::cuda
