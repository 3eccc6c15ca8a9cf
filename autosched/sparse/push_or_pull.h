// A search spends its first and last steps on a few vertices, and those between on most of them.
// Going out from the few is then best, and otherwise each vertex asking its neighbours.
#pragma once

#include <optional>

#include "autosched/sparse/structure.h"

namespace weft::autosched {

/// The plan for the steps on which few elements of a dense operand are active.
struct Push {
  ir::Symbol frontier;
  Ordering ordering;
  int64_t ratio = 1;  // It is the faster below one active element in so many.
};

/// Nothing unless the plan pulls from a frontier, and could push from it with no more copies.
std::optional<Push> push_for(const Model& model, const Keepings& keepings, const StagePlan& plan);

}  // namespace weft::autosched
