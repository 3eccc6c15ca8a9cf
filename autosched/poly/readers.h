// A stage that reads every step of a recurrence keeps its whole history alive, unless it runs
// inside the recurrence's loops.
#pragma once

#include <set>
#include <string>

#include "autosched/poly/shared_loops.h"

namespace weft::autosched {

/// Chains that bring such stages inside, where they do little with each element. The model's
/// pipeline has the outer loops of `outline`. Stages in `named` stay where they are.
schedule::Schedule bring_readers_inside(const Model& model, const Outline& outline,
                                        const std::set<std::string>& named);

}  // namespace weft::autosched
