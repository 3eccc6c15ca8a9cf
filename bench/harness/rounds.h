// Timing contenders against each other.
#pragma once

#include <vector>

#include "bench/harness/problem.h"

namespace weft::bench {

/// For each contender, the seconds that one call took in each round. Every round times them all,
/// so a change in the machine's speed falls on all alike.
std::vector<std::vector<double>> time_in_rounds(const Contenders& contenders, int rounds);

}  // namespace weft::bench
