// The loops of a stage some of whose indices take their values from lists.
#pragma once

#include "schedule/loop_space.h"

namespace weft::schedule {

/// The range of `position` counts the entries, and each of `values` is in terms of it.
struct ListedIndices {
  ir::Symbol position;
  ir::Substitution values;
};

LoopSpace make_loop_space(const Stage& stage, std::vector<ir::Binder> domain, const ir::Expr& where,
                          ir::Facts& facts, const ListedIndices& listed);

}  // namespace weft::schedule
