// Whether a stage's loops, taken together, keep its result.
#pragma once

#include "schedule/stage.h"

namespace weft::schedule {

/// Moves the vectorized loop innermost, which is the order that its lanes give, and then throws an
/// `ir::Error` if the loops could change the stage's result.
void finish_loops(Stage& stage);

}  // namespace weft::schedule
