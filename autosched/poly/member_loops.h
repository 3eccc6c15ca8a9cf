// The loops that each member of a recurrence has to itself.
#pragma once

#include "autosched/poly/shared_loops.h"

namespace weft::autosched {

/// What one step of a recurrence leaves to a member.
struct MemberStep {
  const schedule::Stage* stage = nullptr;
  size_t settled_loops = 0;  // From the outermost on.
  Region region;
};

/// One for each member whose loops are open, leaders first.
std::vector<MemberStep> open_members(const Model& model, const Outline& outline,
                                     const schedule::Schedule& written);

/// Schedules what one step leaves of each member, like any dense stage. The model's pipeline has
/// the outer loops of `outline`. With `may_join`, members that follow their leader element by
/// element run in its parallel loop, which spares the threads a barrier.
void write_member_loops(const Model& model, const Outline& outline,
                        const schedule::Schedule& written, bool may_join,
                        schedule::Schedule& schedule);

}  // namespace weft::autosched
