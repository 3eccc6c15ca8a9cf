#include "schedule/recurrence/nesting.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "ir/index/arithmetic.h"
#include "schedule/loop_space.h"
#include "schedule/reads.h"
#include "schedule/recurrence/members.h"

namespace weft::schedule {
namespace {

using namespace ir;

/// For each index of a definition, the first and the last of the loops that move it.
std::vector<std::pair<size_t, size_t>> moving_loops(const Stage& stage) {
  Facts nothing;
  std::vector<Binder> domain = all_indices(stage);
  for (size_t d = 0; d < stage.indices.size(); ++d) {
    domain[d] = {domain[d].index, index_constant(0), var(Symbol("extent", Scalar::Index))};
  }
  const LoopSpace space = make_loop_space(stage, domain, boolean(true), nothing);
  std::vector<std::pair<size_t, size_t>> loops;
  for (const Binder& binder : stage.indices) {
    const std::set<size_t> levels = space.levels_of(space.values.at(binder.index));
    loops.emplace_back(*levels.begin(), *levels.rbegin());
  }
  return loops;
}

int direction_of(const Stage& stage, size_t dimension) {
  const auto turns = std::ranges::count_if(stage.relations, [&](const Relation& relation) {
    const auto* reverse = std::get_if<Reverse>(&relation);
    return reverse != nullptr && std::ranges::count(origins_of(stage, reverse->parent),
                                                    stage.indices[dimension].index) > 0;
  });
  return turns % 2 == 0 ? 1 : -1;
}

class Nester {
 public:
  Nester(Pipeline& pipeline, const Knot& whole, Claims claims, IndexSets& sets)
      : pipeline_(pipeline),
        stages_(stages_of(pipeline, whole.members.front()->recurrence)),
        claims_(std::move(claims)),
        sets_(sets) {
    for (Stage* member : whole.members) {
      take_pin(*member);
    }
    for (const Knot& knot : untangle(whole, ties(nullptr, -1))) {
      inside_[nullptr].push_back(&nest(knot));
    }
  }

  /// Each stage goes after those inside it, and a function before the first that reads it.
  void sort_stages() {
    const auto end = std::next(position_of(pipeline_, *stages_.back()));
    for (Stage* root : inside_[nullptr]) {
      emit(*root, end);
    }
    // What is left is read by no member inside its place, which the check of placements reports.
    for (Stage* stage : stages_) {
      if (!emitted_.contains(stage)) {
        pipeline_.stages.splice(position_of(pipeline_, *stages_.front()), pipeline_.stages,
                                position_of(pipeline_, *stage));
      }
    }
  }

 private:
  using Ties = std::vector<std::pair<const Stage*, const Stage*>>;

  /// `compute_at` or `compute_with` on a member says how far in it shares the loops of another.
  void take_pin(Stage& member) {
    std::optional<LoopReference>& place =
        member.compute_at && member.compute_at->stage ? member.compute_at : member.compute_with;
    const Stage* host = place ? place->site.stage : nullptr;
    if (host != nullptr && (host->recurrence != member.recurrence || !host->member)) {
      throw Error(place->loop.location,
                  fmt::format("{} is in a recurrence, so it can share only the loops of a stage "
                              "of that recurrence that is stored at root",
                              describe(member)),
                  "leave it at root, or name such a stage");
    }
    if (host != nullptr && host != &member) {
      pins_[&member] = *place;
      claims_[member.tensor] = {-1};
    }
    member.compute_at = host != nullptr ? place : member.compute_at;
    member.compute_with.reset();
    member.compute_site = member.store_site = {};
  }

  /// The members that have to stay with their hosts past loop `level` of `leader`.
  Ties ties(const Stage* leader, int level) const {
    Ties ties;
    for (const auto& [member, pin] : pins_) {
      if (pin.site.stage != leader || pin.site.level > level) {
        ties.emplace_back(member, pin.site.stage);
      }
    }
    return ties;
  }

  /// Gives the leader, with the others placed in its loops.
  Stage& nest(Knot knot) {
    Stage& leader = leader_of(knot);
    first_misfit_.reset();
    const auto moving = moving_loops(leader);
    for (size_t level = 0; knot.members.size() > 1; ++level) {
      if (level == leader.loops.size() || leader.loops[level].reduces) {
        refuse_order(leader, level, knot);
      }
      for (size_t d = 0; d < moving.size(); ++d) {
        if (moving[d].first == level && !knot.has_axis_for(leader, d)) {
          knot.axes.push_back(axis_for(knot, leader, d, level));
        }
      }
      for (const Axis& axis : knot.axes) {
        if (moving[axis.at(&leader).dimension].second == level) {
          keep_level_pairs(knot.open, axis, sets_);
        }
      }
      knot = distribute(std::move(knot), leader, static_cast<int>(level));
    }
    return leader;
  }

  Stage& leader_of(const Knot& knot) const {
    std::vector<Stage*> hosts = knot.members;
    std::erase_if(hosts, [&](const Stage* host) {
      return std::ranges::none_of(pins_, [&](const auto& pin) {
        return pin.second.site.stage == host && std::ranges::count(knot.members, pin.first) > 0;
      });
    });
    Stage& claimant = choose_leader(knot.members, claims_);
    const auto claim = claims_.find(claimant.tensor);
    const bool is_directed = claim != claims_.end() && claim->second[0] + claim->second[1] > 0;
    return hosts.empty() || is_directed ? claimant : choose_leader(hosts, claims_);
  }

  Axis axis_for(Knot knot, const Stage& leader, size_t dimension, size_t level) {
    // An outer axis comes first, even if a tile leaves it open here.
    for (const Axis& axis : knot.axes) {
      keep_level_pairs(knot.open, axis, sets_);
    }
    const int direction = direction_of(leader, dimension);
    for (const int way : {direction, -direction}) {
      if (std::optional<Axis> axis = find_axis(knot, leader, dimension, way, sets_)) {
        return *axis;
      }
    }
    first_misfit_ = first_misfit_.value_or(level);
    Axis axis = likely_axis(knot, leader, dimension);
    for (const Stage* member : knot.members) {
      if (!axis.contains(member)) {
        level = first_misfit_.value_or(level);
        throw Error(
            leader.loops[level].location,
            fmt::format("loop `{}` of {} is among those that carry its recurrence, but {} "
                        "has no index to follow it",
                        leader.loops[level].variable.name(), describe(leader), describe(*member)),
            "move it inside the loops that carry the recurrence, with `reorder`");
      }
    }
    return axis;
  }

  [[noreturn]] static void refuse_order(const Stage& leader, size_t level, const Knot& knot) {
    const Stage& other = *knot.members[knot.members.front() == &leader ? 1 : 0];
    if (level == leader.loops.size()) {
      throw Error(other.compute_at ? other.compute_at->loop.location : leader.location,
                  fmt::format("{} and {} need each other in one iteration of all the loops of {}",
                              describe(leader), describe(other), describe(leader)),
                  "remove the directives on this recurrence, so that Weft finds an order");
    }
    throw Error(leader.loops[level].location,
                fmt::format("the reduction loop `{}` of {} is outside a loop that it shares with "
                            "{}, which would read unfinished results",
                            leader.loops[level].variable.name(), describe(leader), describe(other)),
                "keep reduction loops inside those that carry the recurrence");
  }

  /// Places what no longer has to go further in, and gives the knot that is left to the leader.
  Knot distribute(Knot knot, Stage& leader, int level) {
    // A member that is pinned here does not wait for what its dependences would allow.
    for (const auto& [member, pin] : pins_) {
      if (pin.site == Site{&leader, level} && is_tied(knot, *member, leader)) {
        std::erase_if(knot.open, [&](const Dependence& one) {
          return one.reader == member && one.source != member;
        });
      }
    }
    Knot rest;
    for (const Knot& part : untangle(knot, ties(&leader, level))) {
      if (std::ranges::count(part.members, &leader) > 0) {
        rest = part;
        continue;
      }
      Stage& follower = nest(part);
      follower.compute_site = {&leader, level};
      follower.member->runs_last = !rest.members.empty();
      link(follower, leader, knot.axes);
      inside_[&leader].push_back(&follower);
    }
    return rest;
  }

  static bool is_tied(const Knot& knot, const Stage& first, const Stage& second) {
    return std::ranges::any_of(untangle(knot), [&](const Knot& part) {
      return std::ranges::count(part.members, &first) + std::ranges::count(part.members, &second) ==
             2;
    });
  }

  static void link(Stage& follower, Stage& leader, const std::vector<Axis>& axes) {
    Membership& member = *follower.member;
    member.links.assign(follower.indices.size(), std::nullopt);
    for (const Axis& axis : axes) {
      const Coordinate& own = axis.at(&follower);
      const Coordinate& led = axis.at(&leader);
      const int sign = own.sign * led.sign;
      const Expr offset = ((led.total_shift() - own.total_shift()) * own.sign).to_expr();
      member.links[own.dimension] = {led.dimension, sign, offset};
      Interval& span = leader.member->span[led.dimension];
      Facts nothing;
      const Link back{own.dimension, sign, offset * -sign};
      span = simplify(hull(span, along(back, member.span[own.dimension])), nothing);
    }
  }

  void emit(Stage& stage, std::list<Stage>::iterator end) {
    const std::vector<Stage*>& members = inside_[&stage];
    for (int level = -1; std::cmp_less(level, stage.loops.size()); ++level) {
      const Site site{&stage, level};
      bool is_rest_done = false;
      for (Stage* member : members) {
        if (member->compute_site != site) {
          continue;
        }
        if (member->member->runs_last && !std::exchange(is_rest_done, true)) {
          emit_for_rest(site, end);
        }
        emit_functions_for(*member, site, end);
        emit(*member, end);
      }
      emit_for_rest(site, end);
    }
    emitted_.insert(&stage);
    pipeline_.stages.splice(end, pipeline_.stages, position_of(pipeline_, stage));
  }

  void emit_for_rest(const Site& site, std::list<Stage>::iterator end) {
    emit_functions(site, end, [&](const Stage& reader) {
      return runs_inside(reader, {site.stage, site.level + 1});
    });
  }

  void emit_functions_for(Stage& stage, const Site& site, std::list<Stage>::iterator end) {
    emit_functions(site, end,
                   [&](const Stage& reader) { return runs_inside(reader, {&stage, -1}); });
  }

  /// Emits the functions at `site` that the chosen stages read.
  void emit_functions(const Site& site, std::list<Stage>::iterator end,
                      const std::function<bool(const Stage&)>& is_chosen) {
    for (Stage* function : stages_) {
      const auto reads_it = [&](const Stage* reader) {
        return is_chosen(*reader) && tensors_read(*reader).contains(function->tensor);
      };
      if (!function->member && function->compute_site == site && !emitted_.contains(function) &&
          std::ranges::any_of(stages_, reads_it)) {
        emitted_.insert(function);
        emit_functions_for(*function, site, end);
        emit(*function, end);
      }
    }
  }

  Pipeline& pipeline_;
  std::vector<Stage*> stages_;
  Claims claims_;
  IndexSets& sets_;
  std::map<const Stage*, LoopReference> pins_;
  std::map<const Stage*, std::vector<Stage*>> inside_;  // Members, in the order that they run.
  std::set<const Stage*> emitted_;
  std::optional<size_t> first_misfit_;  // A level for which no valid axis was found.
};

}  // namespace

void nest_members(Pipeline& pipeline, const Knot& whole, const Claims& claims, IndexSets& sets) {
  Nester(pipeline, whole, claims, sets).sort_stages();
}

}  // namespace weft::schedule
