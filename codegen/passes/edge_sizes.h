// Gives each size of a partial tile an inner loop of its own.
#pragma once

#include "ir/loop.h"

namespace weft::codegen {

/// Where a short unrolled loop runs the same unknown number of times in every iteration of the loop
/// around it, copies that loop for each number. Branches between the copies of the body would
/// otherwise cost the tile its place in registers. Takes scalar code.
ir::Block separate_edge_sizes(ir::Block block);

}  // namespace weft::codegen
