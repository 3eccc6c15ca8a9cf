// Ties the temporaries that have an `ir::Pace` to the counts of their loop.
//
// Each step of one waits for the counts of the step before, and the other way round. So they come
// to share a loop, nothing is done ahead for steps that may never come, and an order that runs
// ahead is refused like any other.
#pragma once

#include <vector>

#include "schedule/recurrence/dependences.h"

namespace weft::schedule {

/// Gives the functions that rewrites have added the pace of their readers. Takes index form.
void inherit_paces(Pipeline& pipeline);

/// Adds the dependences between the members that have a pace and their counts.
void add_waits(const Pipeline& pipeline, const std::vector<Stage*>& stages, IndexSets& sets,
               std::vector<Dependence>& dependences);

}  // namespace weft::schedule
