// Where the copies of an unrolled loop gather neighbouring columns of a block, loads the block by
// rows and transposes it in registers.
#pragma once

#include "ir/loop.h"

namespace weft::codegen {

/// Takes explicit vectors, before unrolling.
ir::Block transpose_in_registers(ir::Block block);

}  // namespace weft::codegen
