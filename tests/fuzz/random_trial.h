// The trial that a seed stands for.
#pragma once

#include <cstdint>

#include "tests/fuzz/child.h"
#include "tests/fuzz/trial.h"

namespace weft::fuzz {

/// Finding a schedule runs the compiler, which may crash, so each attempt is announced first.
/// One trial in four has sparse tensors, or with `all_sparse` every one.
Trial random_trial(uint64_t seed, bool all_sparse, const Announce& announce);

}  // namespace weft::fuzz
