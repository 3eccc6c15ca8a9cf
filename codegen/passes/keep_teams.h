// Starting threads costs microseconds, which a loop over time steps would pay at every step.
#pragma once

#include "ir/loop.h"

namespace weft::codegen {

/// Puts each outermost serial loop that holds parallel ones into a region that keeps its team: the
/// threads enter once, and wait for each other only at the end of a parallel loop.
ir::Block keep_teams(ir::Block block);

}  // namespace weft::codegen
