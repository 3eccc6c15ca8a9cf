// Which stages a recurrence should consist of, before any of them gets a loop.
#pragma once

#include <set>
#include <string>

#include "autosched/base/request.h"
#include "schedule/schedule.h"

namespace weft::autosched {

/// Makes stages of the reductions that gain from their own loops, since the recurrence may not
/// carry them, and inlines the functions that are not worth storing. Leaves alone those in `named`.
void shape_members(const Request& request, const std::set<std::string>& named,
                   schedule::Schedule& schedule);

}  // namespace weft::autosched
