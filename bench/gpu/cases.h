// What is timed: each case has its data, a check of its result, its peers and their targets.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "bench/gpu/device.h"
#include "bench/gpu/peers.h"

namespace suite {

struct Peer {
  std::string name;
  double target = 0;              // For its time over Weft's, on an H100. Zero if there is none.
  std::function<Call()> prepare;  // Empty for PyTorch, which has a process of its own.
  bool gives_result = true;
};

struct Trial {
  Call weft;
  std::vector<Peer> peers;
  DeviceMemory result;  // Of `f32` elements.
  int64_t result_count = 0;
  std::function<double(int64_t position)> expected;
};

struct Case {
  std::string name;  // time_pytorch.py knows it too.
  std::vector<int> sizes;
  Trial (*make)(const std::vector<int>& sizes);

  std::string title() const;
};

/// Far larger than a GPU's caches, or for the simulator small.
std::vector<Case> all_cases();

}  // namespace suite
