// Random kernels whose recurrence runs `until` a condition holds: for all samples or for each, and
// perhaps inside another such loop.
#pragma once

#include "tests/fuzz/random_program.h"

namespace weft::fuzz {

RandomProgram random_loop_program(Random& random);

}  // namespace weft::fuzz
