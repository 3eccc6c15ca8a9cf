// The logical planner: which temporaries a kernel's reductions should go through. It writes only
// rewrites, and leaves all loops to the schedulers after it. docs/sparse-autoscheduler.md has more.
#pragma once

#include <string>
#include <vector>

#include "autosched/base/request.h"
#include "schedule/schedule.h"

namespace weft::autosched {

/// One decision, for people to read.
struct PlanRanking {
  struct Plan {
    std::string formula;
    double seconds = 0;  // On one core, roughly.
    bool is_chosen = false;
    bool is_as_written = false;
    bool may_cancel = false;
  };

  std::string subject;
  std::vector<Plan> plans;  // Best first.
};

/// `written` and its specializations with more rewrites, after any that they have. It rewrites no
/// stage that they direct, and removes none that they name. The program is not yet optimized.
schedule::Schedule plan_queries(const Request& request, const schedule::Schedule& written,
                                std::vector<PlanRanking>& rankings);

}  // namespace weft::autosched
