// The physical planner: the chains for the stages that touch sparse tensors, chosen by their
// estimated cost. docs/sparse-autoscheduler.md describes its steps and its model.
#pragma once

#include <functional>

#include "autosched/base/request.h"
#include "schedule/schedule.h"

namespace weft::autosched {

/// Calls `finish` with `written` and its specializations, with chains for such stages. The dense
/// ones are left open. If `finish` throws an `ir::Error` it is given a plainer plan, and at last
/// `written` alone, so this throws only for a mistake in that. `request` has its likely data.
void plan_sparse_stages(const Request& request, const schedule::Schedule& written,
                        const std::function<void(const schedule::Schedule&)>& finish);

}  // namespace weft::autosched
