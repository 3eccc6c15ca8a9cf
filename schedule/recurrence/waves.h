// Recursion through data, as in `h[left[n], k]`, in batches.
//
// Some dimensions of each member pick a *node*, and what a node reads of other nodes is the same
// for all its elements. So the order can be found for nodes alone. A node's *wave* is the first in
// which all that it reads is there, when each wave runs the members one after another.
#pragma once

#include <vector>

#include "schedule/stage.h"

namespace weft::schedule {

/// Gives the members their `node_dimensions`, unless their reads do not have that form, or a node
/// is a single element. Gives whether it did.
bool find_nodes(const std::vector<Stage*>& stages);

struct WavePlan {
  std::vector<const Stage*> members;  // In the order in which a wave runs them.
  /// For each member, the definition of its nodes' waves, as I64. They form a recurrence, and read
  /// no member. It may have a cycle where the members' elements have none.
  std::vector<Stage> waves;
};

WavePlan plan_waves(std::vector<const Stage*> members);

}  // namespace weft::schedule
