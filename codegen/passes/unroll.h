// Replaces each unrolled loop by copies of its body.
#pragma once

#include "ir/loop.h"

namespace weft::codegen {

ir::Block unroll(ir::Block block);

/// The number of statements that `unroll` would give.
int64_t unrolled_size(const ir::Block& block);

}  // namespace weft::codegen
