// Loads a tensor core's operands from shared memory with `ldmatrix`.
#pragma once

#include "codegen/cuda/kernel.h"

namespace weft::codegen::cuda {

/// Replaces the loops that gather a fragment, where they copy aligned rows of 16 bytes.
void load_matrices(Kernel& kernel);

}  // namespace weft::codegen::cuda
