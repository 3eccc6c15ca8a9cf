// Tells whether two contractions are the same, but for the names of their indices and the order of
// their factors.
#pragma once

#include <span>
#include <vector>

#include "schedule/rewrite/contraction.h"

namespace weft::schedule {

struct Pattern {
  ir::Expr form;  // Only to be compared. Equal contractions all but always have equal ones.
  std::vector<ir::Symbol> indices;  // The free ones, in an order that two equal forms agree on.
};

/// Any variable that is neither bound nor among `free` stands for itself.
Pattern pattern_of(const Contraction& contraction, std::span<const ir::Symbol> free);

}  // namespace weft::schedule
