// `ldmatrix` and `mma`, with the fragment layouts that runtime/device/tensor_cores.cuh describes.
#pragma once

#include "runtime/sim/abi.h"

namespace weft::sim {

void load_matrices(void* registers, Place row, int count, bool is_transposed);

void mma(Launch* launch, void* c, const void* a, const void* b, Operand a_type, Operand b_type);

}  // namespace weft::sim
