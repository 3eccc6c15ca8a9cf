// Decides how many blocks and threads a kernel is launched with.
#pragma once

#include "codegen/cuda/kernel.h"
#include "ir/index/facts.h"

namespace weft::codegen::cuda {

/// Whether a statement is a loop that a kernel of its own would spread over blocks.
bool is_grid_loop(const ir::Stmt& stmt);

/// Fills in `grid` and `threads`. If the body is a grid loop, that and those directly inside it
/// become the block loops; `parallel` ones give each iteration to a thread. Any others turn serial.
/// An extent of the grid is empty if only the device could tell it.
void shape_grid(Kernel& kernel, ir::Facts& facts);

/// An exclusive bound on `value` inside `binders` that names none of them and reads no memory, or
/// an empty Expr.
ir::Expr bound_outside(const ir::Expr& value, const std::vector<ir::Binder>& binders,
                       ir::Facts& facts);

}  // namespace weft::codegen::cuda
