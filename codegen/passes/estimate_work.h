// Tells the runtime how long each parallel loop will take, so that a short one stays on one thread.
#pragma once

#include "ir/loop.h"

namespace weft::codegen {

/// Fills in `For::work`. Takes scalar code.
ir::Block estimate_work(ir::Block block);

}  // namespace weft::codegen
