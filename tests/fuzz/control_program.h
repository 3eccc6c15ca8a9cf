// Random kernels with branches on data around products, and with recursion over graphs in the data.
#pragma once

#include "tests/fuzz/random_program.h"

namespace weft::fuzz {

RandomProgram random_control_program(Random& random);

}  // namespace weft::fuzz
