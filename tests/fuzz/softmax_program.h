// Random kernels with sums weighted by a softmax, for `online_softmax` to rewrite.
//
// Scores lie so far apart that each weight is 0 or 1, which keeps the results exact.
#pragma once

#include "tests/fuzz/random_program.h"

namespace weft::fuzz {

RandomProgram random_softmax_program(Random& random);

}  // namespace weft::fuzz
