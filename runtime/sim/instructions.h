// The table of functions that a running module calls.
#pragma once

#include "runtime/sim/abi.h"

namespace weft::sim {

const Instructions& instructions();

}  // namespace weft::sim
