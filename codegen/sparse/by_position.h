// Splits that count stored entries and not coordinates.
//
// Lowering gives such a split a loop of one iteration, which is right as it stands. Where the loops
// have the expected form, these functions make it count.
#pragma once

#include "ir/loop.h"

namespace weft::codegen {

/// For `split_pos`: cuts the range of the loop inside `tasks` into pieces of about as many entries.
/// Adds what has to come before `tasks` to `block`.
void balance_tasks(ir::For& tasks, ir::Block& block);

/// For `vectorize` and `unroll`: gives the loop inside a loop over positions one position for each
/// of its lanes.
/// Gives the loop over the entries that are left, which take the first lane one by one.
ir::Block spread_over_lanes(ir::For& positions);

}  // namespace weft::codegen
