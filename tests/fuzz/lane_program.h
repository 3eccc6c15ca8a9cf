// Kernels in which each lane takes a whole row of a sparse matrix, or all the planes of a pixel.
#pragma once

#include "tests/fuzz/random_program.h"

namespace weft::fuzz {

RandomProgram random_lane_program(Random& random);

}  // namespace weft::fuzz
