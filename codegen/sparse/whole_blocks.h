// Lets a loop that is split as a level's blocks are walk those blocks.
#pragma once

#include "ir/loop.h"

namespace weft::codegen {

/// The simplifier leaves searches alone. This takes out of them each loop that stays within one
/// block, so that the search belongs to the loop outside it.
void align_searches_with_blocks(ir::Block& block);

}  // namespace weft::codegen
