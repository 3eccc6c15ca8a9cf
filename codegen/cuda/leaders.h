// Leaves each store that several threads would repeat to one of them.
#pragma once

#include "codegen/cuda/kernel.h"

namespace weft::codegen::cuda {

/// Puts such stores in thread loops of one iteration, as far out as it can. Memory has been
/// planned.
void elect_leaders(Kernel& kernel);

}  // namespace weft::codegen::cuda
