#include "schedule/recurrence/axes.h"

#include <algorithm>
#include <tuple>

#include "ir/components.h"

namespace weft::schedule {
namespace {

using namespace ir;

constexpr int max_search_steps = 400;
/// A larger shift comes from the sizes of one call, and not from the program's offsets.
constexpr int64_t max_shift = 1 << 12;

/// The free dimensions of `member`, the one with the leader's name or position first.
std::vector<size_t> candidates(const Knot& knot, const Stage& member, const Stage& leader,
                               size_t dimension) {
  std::vector<size_t> free;
  for (size_t d = 0; d < member.indices.size(); ++d) {
    if (!knot.has_axis_for(member, d)) {
      free.push_back(d);
    }
  }
  std::ranges::stable_sort(free, {}, [&](size_t d) {
    return std::pair(member.indices[d].index.name() != leader.indices[dimension].index.name(),
                     d != dimension);
  });
  return free;
}

/// Tries a dimension and a sign for each member in turn, and then looks for the shifts.
class AxisSearch {
 public:
  AxisSearch(const Knot& knot, const Stage& leader, size_t dimension, int direction,
             IndexSets& sets)
      : knot_(knot), leader_(leader), dimension_(dimension), direction_(direction), sets_(sets) {}

  std::optional<Axis> run() {
    axis_ = {{&leader_, {dimension_}}};
    return has_shifts() && extend() ? std::optional(axis_) : std::nullopt;
  }

 private:
  /// A neighbour of those that are placed, so that a wrong choice shows at once.
  const Stage* next_member() const {
    for (const Dependence& dependence : knot_.open) {
      if (axis_.contains(dependence.reader) != axis_.contains(dependence.source)) {
        return axis_.contains(dependence.reader) ? dependence.source : dependence.reader;
      }
    }
    const auto other = std::ranges::find_if_not(
        knot_.members, [&](const Stage* member) { return axis_.contains(member); });
    return other != knot_.members.end() ? *other : nullptr;
  }

  bool extend() {
    const Stage* member = next_member();
    if (member == nullptr) {
      return true;
    }
    for (const size_t d : candidates(knot_, *member, leader_, dimension_)) {
      for (const int sign : {1, -1}) {
        axis_[member] = {d, sign};
        if (--steps_left_ >= 0 && has_shifts() && extend()) {
          return true;
        }
      }
    }
    axis_.erase(member);
    return false;
  }

  /// The least distance in the direction of travel, before any shift.
  std::optional<int64_t> slack_of(const Dependence& dependence) {
    const Coordinate reader = axis_.at(dependence.reader);
    const Coordinate source = axis_.at(dependence.source);
    const auto [entry, is_new] = slacks_.try_emplace(
        {&dependence, reader.dimension, reader.sign, source.dimension, source.sign});
    if (is_new) {
      sets_.solver().start_query();
      const Affine distance = sets_.subscript(Part::Reader, reader.dimension) * reader.sign -
                              sets_.subscript(Part::Source, source.dimension) * source.sign;
      const auto lead = (distance * -direction_).where(dependence.pairs).greatest();
      entry->second = lead && *lead <= max_shift ? std::optional(-*lead) : std::nullopt;
    }
    return entry->second;
  }

  /// Delays each reader until it waits for nothing, as Bellman and Ford would.
  bool has_shifts() {
    std::map<const Stage*, int64_t> delays;
    // An iteration then does just what its own test needs, and nothing for the next one.
    for (const Dependence& dependence : knot_.open) {
      const auto reader = axis_.find(dependence.reader);
      if (dependence.wait != nullptr && reader != axis_.end() &&
          reader->second.dimension == dependence.wait->dimension) {
        delays[dependence.reader] = -dependence.wait->lag;
      }
    }
    for (size_t round = 0; round <= axis_.size(); ++round) {
      bool changed = false;
      for (const Dependence& dependence : knot_.open) {
        if (!axis_.contains(dependence.reader) || !axis_.contains(dependence.source)) {
          continue;
        }
        const std::optional<int64_t> slack = slack_of(dependence);
        if (!slack) {
          return false;
        }
        const int64_t earliest = delays[dependence.source] - *slack;
        changed = changed || delays[dependence.reader] < earliest;
        delays[dependence.reader] = std::max(delays[dependence.reader], earliest);
      }
      if (!changed) {
        for (auto& [member, coordinate] : axis_) {
          coordinate.shift = delays[member] * direction_;
        }
        return true;
      }
    }
    return false;
  }

  const Knot& knot_;
  const Stage& leader_;
  size_t dimension_;
  int direction_;
  IndexSets& sets_;
  Axis axis_;
  std::map<std::tuple<const Dependence*, size_t, int, size_t, int>, std::optional<int64_t>> slacks_;
  int steps_left_ = max_search_steps;
};

}  // namespace

bool Knot::has_axis_for(const Stage& member, size_t dimension) const {
  return std::ranges::any_of(
      axes, [&](const Axis& axis) { return axis.at(&member).dimension == dimension; });
}

std::optional<Axis> find_axis(const Knot& knot, const Stage& leader, size_t dimension,
                              int direction, IndexSets& sets) {
  return AxisSearch(knot, leader, dimension, direction, sets).run();
}

Axis likely_axis(const Knot& knot, const Stage& leader, size_t dimension) {
  Axis axis;
  for (const Stage* member : knot.members) {
    if (const auto free = candidates(knot, *member, leader, dimension); !free.empty()) {
      axis[member] = {member == &leader ? dimension : free.front()};
    }
  }
  return axis;
}

Affine distance_along(const Axis& axis, const Dependence& dependence, const IndexSets& sets) {
  const auto place = [&](const Stage* member, Part part) {
    const Coordinate& coordinate = axis.at(member);
    return sets.subscript(part, coordinate.dimension) * coordinate.sign +
           sets.constant(coordinate.shift);
  };
  return place(dependence.reader, Part::Reader) - place(dependence.source, Part::Source);
}

bool keep_level_pairs(std::vector<Dependence>& dependences, const Axis& axis, IndexSets& sets) {
  bool dropped = false;
  std::vector<Dependence> level;
  for (Dependence& dependence : dependences) {
    sets.solver().start_query();
    const Affine distance = distance_along(axis, dependence, sets);
    const Affine zero = sets.constant(0);
    dropped =
        dropped || !(dependence.pairs & ((distance < zero) | (zero < distance))).is_surely_empty();
    dependence.pairs = dependence.pairs & distance.equals(zero);
    if (!dependence.pairs.is_surely_empty()) {
      level.push_back(std::move(dependence));
    }
  }
  dependences = std::move(level);
  return dropped;
}

std::vector<Knot> untangle(const Knot& knot,
                           std::span<const std::pair<const Stage*, const Stage*>> ties) {
  std::map<const Stage*, size_t> nodes;
  for (const Stage* member : knot.members) {
    nodes.emplace(member, nodes.size());
  }
  Graph graph(nodes.size());
  for (const Dependence& dependence : knot.open) {
    graph[nodes.at(dependence.reader)].push_back(nodes.at(dependence.source));
  }
  for (const auto& [first, second] : ties) {
    if (nodes.contains(first) && nodes.contains(second)) {
      graph[nodes.at(first)].push_back(nodes.at(second));
      graph[nodes.at(second)].push_back(nodes.at(first));
    }
  }
  std::vector<Knot> parts;
  for (const std::vector<size_t>& component : components_of(graph)) {
    Knot& part = parts.emplace_back(Knot{.axes = knot.axes});
    for (const size_t node : component) {
      part.members.push_back(knot.members[node]);
    }
    std::ranges::copy_if(knot.open, std::back_inserter(part.open), [&](const Dependence& one) {
      return std::ranges::count(part.members, one.reader) > 0 &&
             std::ranges::count(part.members, one.source) > 0;
    });
  }
  return parts;
}

}  // namespace weft::schedule
