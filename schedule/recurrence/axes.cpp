#include "schedule/recurrence/axes.h"

#include <algorithm>
#include <tuple>

#include <ranges>
#include <unordered_map>
#include "ir/components.h"
#include "ir/index/arithmetic.h"
#include "ir/traverse.h"
#include "schedule/reads.h"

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

/// How far past its own index `reader` reads `source`, if all reads agree on that but for a shift.
std::optional<Polynomial> distance_of_reads(const Stage& reader, const Stage& source,
                                            size_t reader_dimension, size_t source_dimension) {
  const auto is_shift = [](const Polynomial& distance) {
    return distance.is_constant() && std::abs(distance.constant()) <= max_shift;
  };
  if (!tensors_read(reader).contains(source.tensor)) {  // It reads through a copy.
    return reader.indices[reader_dimension].index.name() ==
                   source.indices[source_dimension].index.name()
               ? std::optional(Polynomial())
               : std::nullopt;
  }
  std::optional<Polynomial> common;
  for (Read& read : reads_of(reader)) {
    if (read.access.symbol() != source.tensor) {
      continue;
    }
    if (reader.reduction) {
      read.binders.insert(read.binders.begin(), reader.reduction->binders.begin(),
                          reader.reduction->binders.end());
    }
    Expr last = read.access.arg(source_dimension);
    for (const Binder& binder : std::views::reverse(read.binders)) {
      last = substitute(last, {{binder.index, binder.end - 1}});
    }
    const Polynomial distance(last - index_var(reader.indices[reader_dimension].index));
    const Expr whole = distance.to_expr();
    const auto moves = [&](const Binder& binder) { return uses(whole, binder.index); };
    if (whole->reads_memory || std::ranges::any_of(reader.indices, moves) ||
        (common && !is_shift(distance - *common))) {
      return std::nullopt;
    }
    common = is_shift(distance) ? Polynomial() : distance;
  }
  return common;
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
  /// A neighbour of those that are placed, so that a wrong choice shows at once. One whose origin
  /// the reads settle goes first.
  const Stage* next_member() const {
    const Stage* neighbour = nullptr;
    for (const Dependence& dependence : knot_.open) {
      if (axis_.contains(dependence.reader) == axis_.contains(dependence.source)) {
        continue;
      }
      const Stage* member =
          axis_.contains(dependence.reader) ? dependence.source : dependence.reader;
      for (size_t d = 0; d < member->indices.size(); ++d) {
        if (suggested_origin(dependence, d)) {
          return member;
        }
      }
      neighbour = neighbour != nullptr ? neighbour : member;
    }
    if (neighbour != nullptr) {
      return neighbour;
    }
    const auto other = std::ranges::find_if_not(
        knot_.members, [&](const Stage* member) { return axis_.contains(member); });
    return other != knot_.members.end() ? *other : nullptr;
  }

  /// The origin that `dimension` of the end that is not placed would have, if the reads say.
  std::optional<Polynomial> suggested_origin(const Dependence& dependence, size_t dimension) const {
    const bool reads = axis_.contains(dependence.source);
    const Coordinate& known = axis_.at(reads ? dependence.source : dependence.reader);
    const std::optional<Polynomial> distance =
        distance_of_reads(*dependence.reader, *dependence.source,
                          reads ? dimension : known.dimension, reads ? known.dimension : dimension);
    return distance && known.sign > 0 ? std::optional(known.origin + *distance * (reads ? 1 : -1))
                                      : std::nullopt;
  }

  /// Those from an origin that a placed neighbour suggests, and then either way from 0.
  std::vector<Coordinate> coordinates_for(const Stage& member) const {
    std::vector<Coordinate> suggested;
    std::vector<Coordinate> plain;
    for (const size_t d : candidates(knot_, member, leader_, dimension_)) {
      plain.insert(plain.end(), {{d, 1}, {d, -1}});
      for (const Dependence& dependence : knot_.open) {
        const bool is_link = (dependence.reader == &member && axis_.contains(dependence.source)) ||
                             (dependence.source == &member && axis_.contains(dependence.reader));
        const std::optional<Polynomial> origin =
            is_link ? suggested_origin(dependence, d) : std::nullopt;
        if (origin) {
          suggested.push_back({d, 1, 0, *origin});
          break;
        }
      }
    }
    suggested.insert(suggested.end(), plain.begin(), plain.end());
    return suggested;
  }

  bool extend() {
    const Stage* member = next_member();
    if (member == nullptr) {
      return true;
    }
    for (const Coordinate& coordinate : coordinates_for(*member)) {
      axis_[member] = coordinate;
      if (--steps_left_ >= 0 && has_shifts() && extend()) {
        return true;
      }
    }
    axis_.erase(member);
    return false;
  }

  /// The least distance in the direction of travel, before any shift.
  std::optional<int64_t> slack_of(const Dependence& dependence) {
    const Coordinate reader = axis_.at(dependence.reader);
    const Coordinate source = axis_.at(dependence.source);
    const Expr apart = (reader.origin - source.origin).to_expr();
    const auto [entry, is_new] = slacks_[apart].try_emplace(
        {&dependence, reader.dimension, reader.sign, source.dimension, source.sign});
    if (is_new) {
      sets_.solver().start_query();
      Scope sizes;
      const Affine distance = sets_.subscript(Part::Reader, reader.dimension) * reader.sign -
                              sets_.subscript(Part::Source, source.dimension) * source.sign +
                              sets_.value(apart, sizes);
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
  using Slacks =
      std::map<std::tuple<const Dependence*, size_t, int, size_t, int>, std::optional<int64_t>>;
  std::unordered_map<Expr, Slacks, ExprHash> slacks_;  // By the distance between two origins.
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

Affine distance_along(const Axis& axis, const Dependence& dependence, IndexSets& sets) {
  const auto place = [&](const Stage* member, Part part) {
    const Coordinate& coordinate = axis.at(member);
    Scope sizes;
    return sets.subscript(part, coordinate.dimension) * coordinate.sign +
           sets.value(coordinate.total_shift().to_expr(), sizes);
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
