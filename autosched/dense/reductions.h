// Directives that turn reductions into stages of their own, which are then scheduled like any
// other.
#pragma once

#include <set>
#include <string>

#include "autosched/dense/freedom.h"
#include "autosched/model/model.h"
#include "autosched/nest/nest.h"
#include "schedule/schedule.h"

namespace weft::autosched {

/// A reduction that is not among its statement's loops would be a plain loop, and one that leaves
/// out an index would be repeated. This names each such that is always evaluated, in a chain that
/// says only `compute_root()`.
schedule::Schedule detach_reductions(const schedule::Pipeline& planned, const ir::Program& program,
                                     const Written& written);

/// Whether `rfactor` applies to a stage, whose loops are `nest`, and keeps its work the same.
bool can_factor(const Model& model, const schedule::Stage& stage, const Nest& nest);

/// Adds `rfactor` where threads can share a reduction better than they can share its elements.
/// Gives whether it added any.
bool factor_reductions(const Model& model, const Written& written, schedule::Schedule& schedule);

}  // namespace weft::autosched
