// Compiles a kernel in this process, and matches the arguments of a call to its parameters.
#pragma once

#include <weft/function.h>

#include "ir/program.h"
#include "schedule/schedule.h"

namespace weft::detail {

Function jit(const ir::Program& program, const schedule::Schedule& schedule);

}  // namespace weft::detail
