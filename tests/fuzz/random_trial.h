// The trial that a seed stands for.
#pragma once

#include <cstdint>
#include <string>

#include "tests/fuzz/child.h"
#include "tests/fuzz/trial.h"

namespace weft::fuzz {

/// What every trial has. Otherwise some have it.
struct Focus {
  bool sparse = false;
  bool recurrences = false;
  bool loops = false;
  bool automatic = false;  // The automatic scheduler, with no schedule or a short one to complete.
  bool gpu = false;        // No other trial has this.
  bool queries = false;    // Contractions for the logical planner, with random statistics.
  bool windows = false;    // Convolutions and poolings.
  bool integers = false;   // Narrow products, and rows that data picks.
  bool lanes = false;      // A sparse row or a pixel for each lane.
  std::string device;      // With `gpu`: the target of a real GPU to run on.
};

/// Finding a schedule runs the compiler, which may crash, so each attempt is announced first.
Trial random_trial(uint64_t seed, const Focus& focus, const Announce& announce);

}  // namespace weft::fuzz
