// Ends the carrying loop of a recurrence once its `until`s are decided. `waits.h` leads to a nest
// in which that is possible. That it is right follows from the nest and from the paces alone.
#pragma once

#include <vector>

#include "schedule/stage.h"

namespace weft::schedule {

/// Fills in `Membership::stops` for nested members. Throws an `ir::Error` for a directive that
/// keeps a loop from stopping.
void find_stops(Pipeline& pipeline, int recurrence);

/// Once storage is folded. A latched member has to keep its steps in one place, or its loop cannot
/// stop. There it need not be written again with the value that it has.
void settle_latches(Pipeline& pipeline, int recurrence);

/// Throws if a count ends no loop. Each does with no schedule, so a directive is at fault.
void require_stops(Pipeline& pipeline, int recurrence, const ir::Location& fallback);

/// Whether the loop of `stop` may end after the iteration in which the indices of its leader run
/// over `leader_box`.
ir::Expr stopping_condition(const Pipeline& pipeline, const Stage& leader, const Stop& stop,
                            const std::vector<ir::Binder>& leader_box, ir::Facts& facts);

}  // namespace weft::schedule
