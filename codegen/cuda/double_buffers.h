// Fetches the next iteration's tiles while this one's are in use.
#pragma once

#include "ir/loop.h"

namespace weft::codegen::cuda {

/// Gives each buffer that asks for it two halves, and fills one an iteration ahead, with stores
/// that may be asynchronous. The loop gets the barrier that keeps the halves apart. A buffer stays
/// as it is if what fills it depends on the iteration before.
ir::Block double_buffers(ir::Block block);

}  // namespace weft::codegen::cuda
