// Turns a program's statements into stages, with no loops yet and their expressions unchanged.
#pragma once

#include <vector>

#include "ir/program.h"
#include "schedule/stage.h"

namespace weft::schedule {

/// Sizes and scalars that are fixed become constants. A `for` block around a single update that
/// reads nothing the block writes becomes more indices of that update.
Pipeline build_stages(const ir::Program& program);

/// The reductions in a stage, in the order in which `reduction(n)` counts them.
std::vector<ir::Expr> reductions_of(const Stage& stage);

bool reads_running_version(const ir::Expr& expr);

}  // namespace weft::schedule
