// How the members of a recurrence line up along one loop that they share.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "ir/index/polynomial.h"
#include "schedule/recurrence/dependences.h"

namespace weft::schedule {

/// An element of a member stands at `sign * subscript + shift + origin` along an axis.
struct Coordinate {
  size_t dimension = 0;
  int sign = 1;
  int64_t shift = 0;
  /// Made of sizes. A cache that starts with `P` entries gets entry `s` at step `s - P`.
  ir::Polynomial origin;

  ir::Polynomial total_shift() const { return origin + shift; }
};

using Axis = std::map<const Stage*, Coordinate>;

/// Members that need each other, and the dependences among them that no outer loop has settled.
struct Knot {
  std::vector<Stage*> members;  // In the pipeline's order.
  std::vector<Dependence> open;
  std::vector<Axis> axes;  // Those that are already chosen.

  bool has_axis_for(const Stage& member, size_t dimension) const;
};

/// An axis along `dimension` of `leader` on which no element needs one that lies further in
/// `direction`, which is 1 or -1.
std::optional<Axis> find_axis(const Knot& knot, const Stage& leader, size_t dimension,
                              int direction, IndexSets& sets);

/// The axis that names and positions suggest, whatever the dependences say. It lacks each member
/// that has no dimension left.
Axis likely_axis(const Knot& knot, const Stage& leader, size_t dimension);

/// How far the reader lies beyond the source.
ir::Affine distance_along(const Axis& axis, const Dependence& dependence, IndexSets& sets);

/// Keeps the pairs that stand at one place along `axis`. Gives whether that dropped any.
bool keep_level_pairs(std::vector<Dependence>& dependences, const Axis& axis, IndexSets& sets);

/// The smaller knots that `knot` falls into, each after those that it needs. `ties` are pairs of
/// members that stay together.
std::vector<Knot> untangle(const Knot& knot,
                           std::span<const std::pair<const Stage*, const Stage*>> ties = {});

}  // namespace weft::schedule
