// One kernel with a schedule, and the cases that it is run on.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "ir/syntax.h"
#include "schedule/schedule.h"

namespace weft::fuzz {

/// The values of sizes, and of the integer parameters that reach subscripts.
using Sizes = std::map<std::string, int64_t>;

struct Case {
  uint64_t data = 0;  // The seed of the inputs.
  Sizes sizes;
};

struct Trial {
  syntax::Kernel kernel;
  schedule::Schedule schedule;
  std::string target = "host";
  bool is_on_device = false;  // Otherwise code for a real GPU is compiled, and then simulated.
  bool automatic = true;
  std::set<std::string> fixed;  // Known at compile time. Every case has the same values for them.
  std::vector<Case> cases;
  std::map<std::string, size_t> choices;  // The ranks that the automatic scheduler is made to take.
};

inline bool is_simulated(const Trial& trial) {
  return trial.target.starts_with("cuda") && !trial.is_on_device;
}

/// An ordinary .weft file, with all the rest in comments:
///
///     # target host
///     # on-device
///     # no-auto
///     # fixed N
///     # choose y/plan 2
///     # case 1234 M=5 N=3
std::string to_string(const Trial& trial);
Trial parse_trial(const std::string& text);

}  // namespace weft::fuzz
