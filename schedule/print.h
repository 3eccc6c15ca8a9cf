// A schedule as text that parses back to the same value.
#pragma once

#include <string>

#include "schedule/schedule.h"

namespace weft::schedule {

/// `schedule kernel_name { ... }`, with a final line end.
std::string to_string(const Schedule& schedule, const std::string& kernel_name);

}  // namespace weft::schedule
