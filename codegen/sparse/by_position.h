// Splits that count stored entries and not coordinates.
//
// Lowering gives such a split a loop of one iteration, which is right as it stands. Where the loops
// have the expected form, these functions make it count.
#pragma once

#include <optional>

#include "ir/loop.h"
#include "ir/target.h"

namespace weft::codegen {

/// For `split_pos`: cuts the range of the loop inside `tasks` into pieces of about as many entries.
/// Adds what has to come before `tasks` to `block`.
void balance_tasks(ir::For& tasks, ir::Block& block);

/// The loop inside `loop` that is to take its entries, if nothing but variables and conditions
/// stands between them. The second leaves only that loop's body in its place.
const ir::For* lane_loop_of(ir::For& loop);
std::optional<ir::For> take_lane_loop(ir::For& loop);

/// For `vectorize`, `unroll` and a GPU's thread loops: gives the loop inside a loop over positions
/// one position for each of its lanes. Gives the loop over the entries that are left, which take
/// the first lane one by one. Threads leave none, nor do vectors that the target gathers quickly
/// under a mask: their last group is shorter.
ir::Block spread_over_lanes(ir::For& positions, const ir::Target& target);

}  // namespace weft::codegen
