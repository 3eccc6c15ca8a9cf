// What every scheduler is given beside the schedule that it is to complete.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "autosched/base/choices.h"
#include "ir/program.h"
#include "ir/target.h"
#include "schedule/call.h"
#include "schedule/statistics.h"

namespace weft::autosched {

struct Request {
  const ir::Program& program;  // With its range checks.
  const ir::Target& target;
  const schedule::ElementChecker& check_element;
  /// Likely values of sizes and scalars that are not fixed, by name. They guide and never bind.
  std::map<std::string, int64_t> estimates;
  Choices& choices;
  /// They too only guide. `with_likely_data` gives every sparse input complete ones.
  schedule::InputStatistics statistics;
};

}  // namespace weft::autosched
