// Subscripts that are read from temporaries which only ever hold positions, as in pointer jumping
// or the way back through a dynamic program. They are in range by induction over the definitions.
#pragma once

#include "frontend/range/needs.h"
#include "frontend/range/value_ranges.h"

namespace weft::frontend {

/// Takes such sites out of `Verdicts::unproven`, or gives them the sizes at which they are safe.
void vouch_for_positions(const ir::Program& program, const Needs& needs, ValueRanges& ranges,
                         ExprMap<ir::Expr>& unproven);

}  // namespace weft::frontend
