// Moves the contiguous accesses of vectorized loops out of them, as accesses of up to 16 bytes.
#pragma once

#include <set>

#include "codegen/cuda/kernel.h"

namespace weft::codegen::cuda {

/// What remains of each loop works on registers. An access tests its own alignment, unless its
/// index proves it in one of the kernel's buffers or in one of `aligned`. Asynchronous copies are
/// selected here too. Barriers have been placed.
void widen_accesses(Kernel& kernel, const std::set<ir::Symbol>& aligned);

}  // namespace weft::codegen::cuda
