// Random kernels for the logical planner: products of several tensors under a reduction, in each
// algebra, with sums among their factors and with chains of definitions.
#pragma once

#include "tests/fuzz/random_program.h"

namespace weft::fuzz {

RandomProgram random_query_program(Random& random);

}  // namespace weft::fuzz
