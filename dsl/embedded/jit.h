// Compiles a kernel in this process, and matches the arguments of a call to its parameters.
#pragma once

#include <weft/function.h>

#include "dsl/embedded/data.h"

namespace weft::detail {

Function jit(const KernelData& kernel, const schedule::Schedule& schedule,
             const std::string& target);

}  // namespace weft::detail
