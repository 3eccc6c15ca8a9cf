// Combines the partial results of threads of one block, in an order that the schedule fixes.
#pragma once

#include <span>
#include <string>

#include "codegen/lower/reducer.h"
#include "schedule/loop_space.h"

namespace weft::codegen {

/// Leaves in each thread's `variables` the combination of those of all threads that differ only in
/// the reduction loops among `levels`. Every thread of those loops must reach these statements.
ir::Block combine_across_threads(const Combiner& combiner, const State& variables,
                                 std::span<const schedule::Level> levels,
                                 const schedule::Stage& stage);

}  // namespace weft::codegen
