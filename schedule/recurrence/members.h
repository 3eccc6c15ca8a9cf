// What lowering and the proofs both have to know about the members of a recurrence.
#pragma once

#include <span>
#include <vector>

#include "schedule/loop_space.h"

namespace weft::schedule {

/// The values of a member's index while that of its leader runs over `range`.
ir::Interval along(const Link& link, const ir::Interval& range);

/// The part of `whole` that a member computes while its leader's indices run over `leader`.
Box linked_region(const Stage& member, std::span<const ir::Binder> leader, Box whole,
                  ir::Facts& facts);

/// The loops of a leader run over its span. This keeps its own work within its domain.
void keep_within_domain(const Pipeline& pipeline, const Stage& stage, LoopSpace& space);

/// Whether a stage runs after the rest of its host's iteration: a member that runs last, or a
/// function that is only read from there on.
bool runs_last(const Pipeline& pipeline, const Stage& stage);

}  // namespace weft::schedule
