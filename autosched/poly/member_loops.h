// The loops that each member of a recurrence has to itself.
#pragma once

#include "autosched/poly/shared_loops.h"

namespace weft::autosched {

/// Schedules what one step leaves of each member, like any dense stage. The model's pipeline has
/// the outer loops of `outline`. With `may_join`, members that follow their leader element by
/// element run in its parallel loop, which spares the threads a barrier.
void write_member_loops(const Model& model, const Outline& outline,
                        const schedule::Schedule& written, bool may_join,
                        schedule::Schedule& schedule);

}  // namespace weft::autosched
