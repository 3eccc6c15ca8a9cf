// Random kernels that call another.
#pragma once

#include "tests/fuzz/random_program.h"

namespace weft::fuzz {

/// A kernel that gives its parameters to `callee`, as they are or through expressions and
/// temporaries, and often for each value of an index that some of them gain.
RandomProgram calling_program(RandomProgram callee, Random& random);

}  // namespace weft::fuzz
