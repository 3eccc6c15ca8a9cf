// The order in which a recurrence runs when its schedule says nothing: as written, with each loop
// in the direction that it needs, and with a loop that cannot be outermost moved inwards.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "schedule/recurrence/axes.h"

namespace weft::schedule {

/// How much a schedule has to say about the loops that a member shares, the weightiest kind
/// first. Of the members that share a loop, the one with the greatest claim leads.
using Claims = std::map<ir::Symbol, std::array<int, 5>>;

/// With equal claims, the last of the members with the most indices.
Stage& choose_leader(const std::vector<Stage*>& members, const Claims& claims);

/// One loop that the members of a knot share. A knot may have a single member.
struct PlainLoop {
  const Stage* leader = nullptr;
  Axis axis;
  int direction = 1;
  bool carries = false;  // Some iteration needs an earlier one.
};

/// The first dimension of `leader` that all of the knot can share next, if there is one.
std::optional<PlainLoop> next_plain_loop(const Knot& knot, const Stage& leader, IndexSets& sets);

/// Each loop comes after those around it. Nothing if no nest of plain loops is known to be valid.
std::optional<std::vector<PlainLoop>> find_plain_order(const Knot& whole, const Claims& claims,
                                                       IndexSets& sets);

/// All the members of a recurrence, with all of its dependences.
Knot whole_knot(Pipeline& pipeline, int recurrence, const Dependences& dependences);

}  // namespace weft::schedule
