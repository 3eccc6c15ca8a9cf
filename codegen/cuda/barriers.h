// Places barriers between the accesses of a team that could meet in one element.
#pragma once

#include "codegen/cuda/kernel.h"

namespace weft::codegen::cuda {

/// A barrier for whichever team it stands in.
ir::Stmt barrier();

/// Memory has been planned, and leaders elected. Throws an `ir::Error` if a team needs a barrier
/// and is neither a block nor an aligned part of a warp.
void place_barriers(Kernel& kernel);

}  // namespace weft::codegen::cuda
