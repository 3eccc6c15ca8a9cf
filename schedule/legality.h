// Whether a stage's loops, taken together, keep its result.
#pragma once

#include "schedule/stage.h"

namespace weft::schedule {

/// Moves the vectorized loop innermost, which is the order that its lanes give, and then throws an
/// `ir::Error` if the loops could change the stage's result.
void finish_loops(Stage& stage);

/// Throws an `ir::Error` for a directive that needs dense storage and is used on a sparse tensor.
void check_formats(const Pipeline& pipeline);

}  // namespace weft::schedule
