// Stages that look for a fault ahead of the statement that would meet it.
#pragma once

#include "frontend/range/needs.h"
#include "frontend/range/value_ranges.h"

namespace weft::frontend {

/// `program` with a Check before each statement that needs a site in `unproven`, which is as
/// `Verdicts` has it, and with a hidden function for each temporary that such a site is in.
ir::Program add_run_time_checks(const ir::Program& program, const Needs& needs, ValueRanges& ranges,
                                const ExprMap<ir::Expr>& unproven);

}  // namespace weft::frontend
