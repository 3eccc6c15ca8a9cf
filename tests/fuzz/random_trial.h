// The trial that a seed stands for.
#pragma once

#include <cstdint>

#include "tests/fuzz/child.h"
#include "tests/fuzz/trial.h"

namespace weft::fuzz {

/// Finding a schedule runs the compiler, which may crash, so each attempt is announced first.
Trial random_trial(uint64_t seed, const Announce& announce);

}  // namespace weft::fuzz
