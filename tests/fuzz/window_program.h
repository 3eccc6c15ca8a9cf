// Kernels around a convolution or a pooling, with every stride, padding, dilation and grouping.
#pragma once

#include "tests/fuzz/random_program.h"

namespace weft::fuzz {

RandomProgram random_window_program(Random& random);

}  // namespace weft::fuzz
