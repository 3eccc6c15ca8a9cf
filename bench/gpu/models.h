// Models that run as one kernel, each beside the same kernels launched by the host.
#pragma once

#include <vector>

#include "bench/gpu/cases.h"

namespace suite {

Trial nasrnn(const std::vector<int>& sizes);       // Steps and width.
Trial seq2seq(const std::vector<int>& sizes);      // Those, and words.
Trial autoencoder(const std::vector<int>& sizes);  // Nodes and width.

}  // namespace suite
