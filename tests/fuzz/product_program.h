// Kernels around one matrix product, in the types that tensor cores take and in others. General
// random programs have too few of those.
#pragma once

#include "tests/fuzz/random_program.h"

namespace weft::fuzz {

/// The product is the stage `product`.
RandomProgram random_product_program(Random& random);

}  // namespace weft::fuzz
