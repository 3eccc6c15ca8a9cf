// The search for the order of a sparse stage's loops.
#pragma once

#include <vector>

#include "autosched/sparse/ordering.h"

namespace weft::autosched {

/// The best few orders, the fastest first; none if all are impossible. It tries every order of a
/// few loops, and improves a greedy order of more. Of equals, the one nearest the written order
/// wins.
std::vector<Ordering> ranked_orders(const Traversal& traversal, const Setting& setting);

}  // namespace weft::autosched
