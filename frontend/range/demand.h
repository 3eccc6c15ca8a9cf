// Follows the demand of the results back through the program as integer sets, and judges each open
// site by the points at which it is needed.
#pragma once

#include <vector>

#include <map>
#include "frontend/range/needs.h"
#include "frontend/range/value_ranges.h"

namespace weft::frontend {

struct Verdicts {
  std::vector<ir::Requirement> requirements;
  /// The conditions of the sites that have to be checked as the kernel runs. With each, if there is
  /// one, a condition on sizes and scalars that makes the check needless.
  ExprMap<ir::Expr> unproven;
  /// Tensors in recurrences of which all is needed under a condition on sizes and scalars, and
  /// otherwise nothing.
  std::map<ir::Symbol, ir::Expr> needed_whole;
};

/// Judges the sites whose conditions are in `open`. Throws for one that is always out of range.
Verdicts judge_by_demand(const ir::Program& program, const Needs& needs, ValueRanges& ranges,
                         const ExprSet& open);

}  // namespace weft::frontend
