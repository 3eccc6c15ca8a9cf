// A simple schedule for the stages that the user left out: inline what is cheap, compute a row's
// temporaries with that row, vectorize along memory, and run rows in parallel.
#pragma once

#include "autosched/base/request.h"
#include "ir/program.h"
#include "ir/target.h"
#include "schedule/call.h"
#include "schedule/schedule.h"

namespace weft::autosched {

/// `written` and its specializations with more chains, all of them ordinary directives.
schedule::Schedule complete_schedule(const Request& request, const schedule::Schedule& written);

}  // namespace weft::autosched
