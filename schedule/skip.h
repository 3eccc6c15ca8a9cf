// The directive `skip([index])`: branches that really leave out the untaken work.
#pragma once

#include "schedule/call.h"

namespace weft::schedule {

/// For a dense temporary that has no updates and shares no loops. With an index it costs a list of
/// that index's needed values, and an indirection; stages inside it no longer know which are near.
void skip(const Call& call);

/// Finds what each such stage is needed under, and moves what tells that ahead of it. Sites are
/// resolved, and recurrences not yet nested.
void resolve_skips(Pipeline& pipeline);

/// Once all stages are placed.
void check_skips(const Pipeline& pipeline);

}  // namespace weft::schedule
