// Folds the storage of a recurrence: two elements may share a place if every read of the earlier
// one, also by later stages, comes before the other is written.
#pragma once

#include "schedule/recurrence/timing.h"

namespace weft::schedule {

/// Fills in `Membership::folds` for a temporary. With no `fold` directive it folds whatever it can
/// prove. Throws an `ir::Error`, with a pair of elements, for a `fold` that would lose a value.
void fold_member(const Pipeline& pipeline, Stage& member, const Dependences& dependences,
                 Timing& timing, IndexSets& sets);

}  // namespace weft::schedule
