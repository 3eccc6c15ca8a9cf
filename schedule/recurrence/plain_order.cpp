#include "schedule/recurrence/plain_order.h"

#include <algorithm>
#include <ranges>

namespace weft::schedule {
namespace {

/// Allen and Kennedy's method: share a loop, and distribute whatever is then no longer a cycle.
bool add_loops(const Knot& whole, const Claims& claims, IndexSets& sets,
               std::vector<PlainLoop>& loops) {
  for (Knot& knot : untangle(whole)) {
    if (knot.open.empty()) {
      continue;
    }
    std::optional<PlainLoop> loop =
        next_plain_loop(knot, choose_leader(knot.members, claims), sets);
    if (!loop) {
      return false;
    }
    loop->carries = keep_level_pairs(knot.open, loop->axis, sets);
    knot.axes.push_back(loop->axis);
    loops.push_back(std::move(*loop));
    if (!add_loops(knot, claims, sets, loops)) {
      return false;
    }
  }
  return true;
}

}  // namespace

Stage& choose_leader(const std::vector<Stage*>& members, const Claims& claims) {
  return *std::ranges::max(std::views::reverse(members), {}, [&](const Stage* member) {
    const auto claim = claims.find(member->tensor);
    return std::pair(claim != claims.end() ? claim->second : Claims::mapped_type(),
                     member->indices.size());
  });
}

std::optional<PlainLoop> next_plain_loop(const Knot& knot, const Stage& leader, IndexSets& sets) {
  for (size_t d = 0; d < leader.indices.size(); ++d) {
    for (const int direction : {1, -1}) {
      auto axis =
          knot.has_axis_for(leader, d) ? std::nullopt : find_axis(knot, leader, d, direction, sets);
      if (axis) {
        return PlainLoop{&leader, std::move(*axis), direction};
      }
    }
  }
  return std::nullopt;
}

std::optional<std::vector<PlainLoop>> find_plain_order(const Knot& whole, const Claims& claims,
                                                       IndexSets& sets) {
  std::vector<PlainLoop> loops;
  return add_loops(whole, claims, sets, loops) ? std::optional(loops) : std::nullopt;
}

Knot whole_knot(Pipeline& pipeline, int recurrence, const Dependences& dependences) {
  Knot knot{stages_of(pipeline, recurrence), dependences.inside};
  std::erase_if(knot.members, [](const Stage* stage) { return !stage->member; });
  return knot;
}

}  // namespace weft::schedule
