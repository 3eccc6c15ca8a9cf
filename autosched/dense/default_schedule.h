// The dense autoscheduler. docs/autoscheduler.md describes its steps and its model.
#pragma once

#include <functional>

#include "autosched/base/request.h"
#include "schedule/schedule.h"

namespace weft::autosched {

/// Plans and lowers a schedule, and throws an `ir::Error` if that is refused.
using Verifier = std::function<void(const schedule::Schedule&)>;

/// `written` and its specializations with more chains, all of them ordinary directives. The last
/// call of `verify` is for the result. If it refuses a schedule, a plainer one is tried, so this
/// throws only for a mistake in `written`.
schedule::Schedule complete_schedule(const Request& request, const schedule::Schedule& written,
                                     const Verifier& verify);

}  // namespace weft::autosched
