// Gives each edge of a loop over register tiles code of its own, where the sizes are known.
#pragma once

#include "ir/loop.h"

namespace weft::codegen {

/// Takes out of a loop with constant bounds its first and last few iterations, if the tiles in them
/// are cut short by a tail or by padding. Each then has constant bounds, so no test is left. Treats
/// the outermost such loops of simplified scalar code, and gives whether there were any.
bool peel_edges(ir::Block& block);

}  // namespace weft::codegen
