// `vector_bits()` in the condition of `specialize`, which lets one schedule serve several targets.
#pragma once

#include "ir/program.h"
#include "ir/target.h"
#include "schedule/schedule.h"

namespace weft::driver {

/// `schedule` with the target's number in place of each `vector_bits()`, and without the blocks
/// that this puts out of reach.
schedule::Schedule for_target(schedule::Schedule schedule, const ir::Program& program,
                              const ir::Target& target);

}  // namespace weft::driver
