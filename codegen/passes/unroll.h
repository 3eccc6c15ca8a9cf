// Replaces each unrolled loop by copies of its body.
#pragma once

#include "ir/loop.h"

namespace weft::codegen {

ir::Block unroll(ir::Block block);

}  // namespace weft::codegen
