// Decides whether the steps of a recurrence on a GPU share one kernel.
#pragma once

#include "autosched/dense/completion.h"

namespace weft::autosched {

/// Adds `persistent()` to the stages of a complete schedule if the host would launch short steps,
/// or would have to wait for the device in each.
void add_persistence(const Attempt& attempt, schedule::Schedule& schedule);

/// Takes it out again, of the chains that a scheduler wrote. Gives whether there was any.
bool remove_persistence(schedule::Schedule& schedule);

}  // namespace weft::autosched
