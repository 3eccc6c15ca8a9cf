// A misuse of the device. The driver's functions catch it, and give its result.
#pragma once

#include <stdexcept>
#include <string>

#include "runtime/gpu/driver.h"

namespace weft::sim {

using runtime::gpu::Result;

struct Fault : std::runtime_error {
  Fault(Result code, const std::string& cause, int second_line = 0)
      : std::runtime_error(cause), result(code), other_line(second_line) {}

  Result result;
  int other_line;  // Of the source, if the cause names a second one.
};

}  // namespace weft::sim
