// Settles the usual accesses by looking at them, so that most programs never reach the solver.
#pragma once

#include "frontend/range/needs.h"
#include "frontend/range/value_ranges.h"

namespace weft::frontend {

/// The conditions of the sites that are not plainly in range. Plain are an index plus a constant
/// whose range ends at the extent plus a constant, and a value whose type or mask keeps it in.
ExprSet sites_left_open(const Needs& needs, ValueRanges& ranges);

}  // namespace weft::frontend
