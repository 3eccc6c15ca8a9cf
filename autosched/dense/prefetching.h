// The stages of a group take turns, and memory is idle while one works on what is in the cache.
// Those stages fetch the rows that the others will need next.
#pragma once

#include <vector>

#include "autosched/dense/decision.h"
#include "autosched/model/model.h"

namespace weft::autosched {

/// `passes` are the decisions for the stages of `group`, in the order in which they run.
void spread_prefetches(const Model& model, const Group& group,
                       const std::vector<Decision*>& passes);

}  // namespace weft::autosched
