#include "schedule/recurrence/stops.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <set>

#include "ir/index/arithmetic.h"
#include "ir/traverse.h"
#include "schedule/reads.h"
#include "schedule/recurrence/cycles.h"
#include "schedule/recurrence/members.h"

namespace weft::schedule {
namespace {

using namespace ir;

/// An index of a member is index `dimension` of `stage`, times `sign`, plus `offset`.
struct Place {
  const Stage* stage = nullptr;
  size_t dimension = 0;
  int sign = 1;
  Polynomial offset;

  bool operator==(const Place&) const = default;
};

/// Follows the links outwards as far as they go, but no further than to `last`.
Place place_of(const Stage& member, size_t dimension, const Stage* last = nullptr) {
  Place place{&member, dimension};
  while (place.stage != last && place.stage->compute_site.stage != nullptr &&
         place.stage->member->links[place.dimension]) {
    const Link& link = *place.stage->member->links[place.dimension];
    place = {place.stage->compute_site.stage, link.dimension, place.sign * link.sign,
             place.offset + Polynomial(link.offset) * place.sign};
  }
  return place;
}

bool moves(const Stage& stage, const Loop& loop, size_t dimension) {
  return std::ranges::count(origins_of(stage, loop.variable), stage.indices[dimension].index) > 0;
}

/// Decides whether the later steps of one loop are of no use to any member inside it.
class StopProof {
 public:
  StopProof(const Pipeline& pipeline, const Stage& leader, Stop& stop)
      : pipeline_(pipeline), leader_(leader), stop_(stop) {
    for (size_t d = 0; d < leader.indices.size(); ++d) {
      const Interval& span = leader.member->span[d];
      const bool is_led = leader.compute_site.stage != nullptr && leader.member->links[d];
      const bool is_moved = std::ranges::any_of(leader.loops | std::views::take(stop.level),
                                                [&](auto& loop) { return moves(leader, loop, d); });
      if ((is_led || is_moved) && as_integer(span.end - span.begin).value_or(2) > 1) {
        outer_.push_back(d);
      }
    }
  }

  /// Null if there is none. Fills in the stop's lag.
  const Stage* find_obstacle() {
    for (const Stage& stage : pipeline_.stages) {
      if (stage.member && is_inside(stage) && !is_paced(stage) && !serves_the_others(stage)) {
        return &stage;
      }
    }
    return nullptr;
  }

 private:
  bool is_inside(const Stage& stage) const {
    return runs_inside(stage, {const_cast<Stage*>(&leader_), stop_.level});
  }

  bool is_paced(const Stage& member) {
    for (const Pace& pace : pipeline_.program.tensor(member.tensor).paces) {
      const Place place = place_of(member, pace.dimension, &leader_);
      const auto is_waited_for = [&](const auto& entry) {
        const Stage* count = find_definition(pipeline_, entry.first);
        return count == nullptr || (std::ranges::count(stop_.counts, entry.first) > 0 &&
                                    shares_outer_loops(member, *count, entry.second));
      };
      if (place == Place{&leader_, stop_.dimension, 1, place.offset} &&
          place.offset.is_constant() && std::ranges::all_of(pace.counts, is_waited_for)) {
        stop_.lag = std::max(stop_.lag, pace.lag - place.offset.constant());
        return true;
      }
    }
    return false;
  }

  /// Whether the counts that concern an element are all in the same run of the loop as it is.
  bool shares_outer_loops(const Stage& member, const Stage& count,
                          const std::vector<std::optional<size_t>>& owners) const {
    return std::ranges::all_of(outer_, [&](size_t outer) {
      return std::ranges::any_of(std::views::iota(size_t{0}, owners.size()), [&](size_t d) {
        const Place place = place_of(count, d, &leader_);
        return owners[d] && place.stage == &leader_ && place.dimension == outer &&
               place == place_of(member, *owners[d], &leader_);
      });
    });
  }

  /// What a needed element needs comes before it. In an outer loop, that may be in an earlier run.
  bool serves_the_others(const Stage& member) const {
    return outer_.empty() && is_on_demand(pipeline_, member) &&
           std::ranges::all_of(pipeline_.stages, [&](const Stage& reader) {
             return is_inside(reader) || !tensors_read(reader).contains(member.tensor);
           });
  }

  const Pipeline& pipeline_;
  const Stage& leader_;
  Stop& stop_;
  std::vector<size_t> outer_;  // The leader's dimensions that loops further out move along.
};

[[noreturn]] void refuse(const Location& location, const Stage& leader, const Stop& stop,
                         const std::string& reason, const std::string& remedy) {
  throw Error(location,
              fmt::format("loop `{}` of {} stops where an `until` does, so {}",
                          leader.loops[stop.level].variable.name(), describe(leader), reason),
              remedy);
}

/// Whether the stop holds. Its counts and its dimension are filled in.
bool prove(const Pipeline& pipeline, const Stage& leader, Stop& stop) {
  const auto loop = std::ranges::find_if(
      leader.loops, [&](const Loop& one) { return moves(leader, one, stop.dimension); });
  stop.level = static_cast<int>(loop - leader.loops.begin());
  const auto reverses_steps = [&](const Relation& relation) {
    const auto* reverse = std::get_if<Reverse>(&relation);
    return reverse != nullptr && moves(leader, {reverse->parent}, stop.dimension);
  };
  if (loop->kind != LoopKind::Serial || origins_of(leader, loop->variable).size() > 1 ||
      std::ranges::any_of(leader.relations, reverses_steps)) {
    refuse(loop->location, leader, stop, "it has to take one step after another",
           "leave the outermost loop over the steps as it is, or only `split` it");
  }
  const Stage* obstacle = StopProof(pipeline, leader, stop).find_obstacle();
  if (obstacle != nullptr && obstacle->compute_at && obstacle->compute_at->stage) {
    refuse(
        obstacle->compute_at->loop.location, leader, stop,
        fmt::format("{}, which is needed at later steps too, cannot share it", describe(*obstacle)),
        "compute it at root");
  }
  return obstacle == nullptr;
}

/// Turns `if c then value else itself` into a store under `c`.
void store_only_changes(const Pipeline& pipeline, Stage& copy) {
  const Expr value = copy.value;
  const bool is_host = std::ranges::any_of(
      pipeline.stages, [&](const Stage& other) { return other.compute_site.stage == &copy; });
  if ((value.op() == Op::If || value.op() == Op::Select) && value.arg(2).symbol() == copy.tensor &&
      !is_host && copy.packs.empty() && copy.prefetches.empty()) {
    copy.where = both(copy.where, value.arg(0));
    copy.value = value.arg(1);
  }
}

}  // namespace

void find_stops(Pipeline& pipeline, int recurrence) {
  const std::vector<Stage*> stages = stages_of(pipeline, recurrence);
  std::map<const Stage*, std::map<size_t, Stop>> stops;
  for (const Stage* count : stages) {
    for (const Pace& pace : pipeline.program.tensor(count->tensor).paces) {
      if (count->member && pace.counts.contains(count->tensor)) {
        const Place place = place_of(*count, pace.dimension);
        if (!place.offset.is_constant()) {
          continue;
        }
        const Stop none{.dimension = place.dimension, .lag = -place.offset.constant()};
        Stop& stop = stops[place.stage].try_emplace(place.dimension, none).first->second;
        stop.counts.push_back(count->tensor);
      }
    }
  }
  for (Stage* leader : stages) {
    for (auto& [dimension, stop] : stops[leader]) {
      if (prove(pipeline, *leader, stop)) {
        leader->member->stops.push_back(std::move(stop));
      }
    }
  }
}

void settle_latches(Pipeline& pipeline, int recurrence) {
  for (Stage* stage : stages_of(pipeline, recurrence)) {
    const std::optional<size_t> time = pipeline.program.tensor(stage->tensor).latched_dimension;
    if (!time) {
      continue;
    }
    if (stage->member->folds[*time] == 1) {
      store_only_changes(pipeline, *stage);
      continue;
    }
    const Place place = place_of(*stage, *time);
    std::erase_if(const_cast<Stage*>(place.stage)->member->stops,
                  [&](const Stop& stop) { return stop.dimension == place.dimension; });
  }
}

void require_stops(Pipeline& pipeline, int recurrence, const Location& fallback) {
  const std::vector<Stage*> stages = stages_of(pipeline, recurrence);
  std::set<Symbol> stopping;
  const Stage* unfolded = nullptr;
  for (const Stage* stage : stages) {
    for (const Stop& stop : stage->member ? stage->member->stops : std::vector<Stop>()) {
      stopping.insert(stop.counts.begin(), stop.counts.end());
    }
    const std::optional<size_t> time = pipeline.program.tensor(stage->tensor).latched_dimension;
    unfolded = time && stage->member->folds[*time] != 1 ? stage : unfolded;
  }
  for (const Stage* count : stages) {
    const auto is_own = [&](const Pace& pace) { return pace.counts.contains(count->tensor); };
    if (std::ranges::none_of(pipeline.program.tensor(count->tensor).paces, is_own) ||
        stopping.contains(count->tensor)) {
      continue;
    }
    const bool has_culprit = unfolded != nullptr && !unfolded->relations.empty();
    throw Error(
        has_culprit ? unfolded->loops.back().location : fallback,
        fmt::format("under this schedule `until` could not end its loop, as {}",
                    unfolded != nullptr ? describe(*unfolded) + " would have to keep every step"
                                        : "later steps would still have work to do"),
        "keep the loop over the steps outside the others, and give splits the tail `guard`");
  }
}

Expr stopping_condition(const Pipeline& pipeline, const Stage& leader, const Stop& stop,
                        const std::vector<Binder>& leader_box, Facts& facts) {
  const auto box_of = [&](const auto& self, const Stage& member) -> std::vector<Binder> {
    if (&member == &leader) {
      return leader_box;
    }
    const Box region =
        linked_region(member, self(self, *member.compute_site.stage), member.member->span, facts);
    std::vector<Binder> box;
    for (size_t d = 0; d < region.size(); ++d) {
      box.push_back({member.indices[d].index, region[d].begin, region[d].end});
    }
    return box;
  };
  const Expr longest = leader_box[stop.dimension].end - (stop.lag + 1);
  Expr condition = less_equal(index_constant(0), longest);
  for (const Symbol& tensor : stop.counts) {
    const std::vector<Binder> box = box_of(box_of, *find_definition(pipeline, tensor));
    Reduction all{Reducer::All};
    std::vector<Expr> subscripts;
    for (size_t d = 0; d < box.size(); ++d) {
      if (d == pipeline.program.tensor(tensor).latched_dimension) {
        subscripts.push_back(index_constant(0));  // All of its steps are in one place.
        continue;
      }
      const Interval range =
          intersection({box[d].begin, box[d].end}, pipeline.domains.at(tensor)[d]);
      all.binders.push_back({Symbol(box[d].index.name(), Scalar::Index), range.begin, range.end});
      subscripts.push_back(var(all.binders.back().index));
    }
    all.body = less_equal(access(tensor, std::move(subscripts)), cast(Scalar::I64, longest));
    condition = both(condition, all.binders.empty() ? all.body : reduce(all));
  }
  return condition;
}

}  // namespace weft::schedule
