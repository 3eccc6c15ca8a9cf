// Stages that look for a fault ahead of the statement that would meet it.
#pragma once

#include "frontend/range/demand.h"
#include "frontend/range/needs.h"
#include "frontend/range/value_ranges.h"

namespace weft::frontend {

/// `program` with a Check before each statement that needs an unproven site, and with a hidden
/// tensor for each temporary that such a site is in.
///
/// A check that reads a recurrence comes after it. Every load is guarded, so the recurrence is
/// safe to run, and an element is wrong only if one that it needs has a fault.
ir::Program add_run_time_checks(const ir::Program& program, const Needs& needs, ValueRanges& ranges,
                                const Verdicts& verdicts);

}  // namespace weft::frontend
