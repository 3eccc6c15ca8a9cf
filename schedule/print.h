// A schedule as text that parses back to the same value.
#pragma once

#include <string>

#include "schedule/schedule.h"

namespace weft::schedule {

/// `schedule kernel_name { ... }`, with a final line end.
std::string to_string(const Schedule& schedule, const std::string& kernel_name);

/// A source file: the kernel, and then its schedule unless that is empty.
std::string to_string(const syntax::Kernel& kernel, const Schedule& schedule);

}  // namespace weft::schedule
