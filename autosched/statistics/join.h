// Counts the points at which several sparse operands all have an entry.
//
// The likely count multiplies densities, and corrects for indices whose slices are uneven. The
// greatest one is the cheapest chain of degree constraints that covers the indices.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "autosched/model/sizes.h"
#include "schedule/statistics.h"

namespace weft::autosched {

using schedule::Count;
using schedule::Statistics;

/// A set of the indices of one `Space`, with a bit for each.
using Indices = uint64_t;

constexpr bool is_subset(Indices part, Indices whole) {
  return (part & ~whole) == 0;
}

/// The members of a set, each as a set of its own.
std::vector<Indices> members(Indices set);

/// The indices of one formula, and their likely extents. Any past the 64th counts as a constant.
class Space {
 public:
  explicit Space(const Sizes& sizes) : sizes_(&sizes) {}

  Indices add(const ir::Symbol& index, double extent);
  /// A range that depends on other indices is taken at the middle of theirs.
  Indices add(const ir::Binder& binder);

  Indices of(const ir::Symbol& index) const;
  Indices used_by(const ir::Expr& expr) const;
  const ir::Symbol& symbol(Indices index) const { return middles_[std::countr_zero(index)].first; }
  double volume(Indices set) const;
  const Sizes& sizes() const { return *sizes_; }

 private:
  const Sizes* sizes_;
  Scope middles_;
  std::vector<double> extents_;
};

/// Something that has entries at only some values of some indices.
struct Presence {
  Statistics statistics;
  std::vector<Indices> axes;  // The index of each dimension. They differ.
  Indices indices = 0;        // All of those.
  uint64_t identity = 0;      // The same for two that are sure to have the same entries.
};

/// The points at which all of them have an entry: everywhere, if there are none.
using Join = std::vector<Presence>;

/// A tensor that is read at subscripts which use these indices. A subscript that is not `plain`
/// does not go through its dimension in step with one index, so only the density says anything.
Presence presence_of(const Space& space, const Statistics& tensor, std::span<const Indices> used,
                     bool are_plain, uint64_t identity);

/// Adds those of `more` that `join` lacks.
void intersect(Join& join, const Join& more);
/// The points of either.
Presence united(const Space& space, const Join& a, const Join& b);
Indices indices_of(const Join& join);

/// The values of `bound` that loops over just those indices come to: each operand rules out what it
/// has no entry under.
Count points(const Space& space, const Join& join, Indices bound);
/// Its likely side, more cheaply and without the limit that the other side sets.
double likely_points(const Space& space, const Join& join, Indices bound);

/// The values of `index` that a loop inside those over `outer` has to look at, if it walks its
/// shortest operand.
double likely_candidates(const Space& space, const Join& join, Indices outer, Indices index);

/// The values of `kept` at which the join has a point: the entries of a reduction over the rest.
Count entries(const Space& space, const Join& join, Indices kept);
double likely_entries(const Space& space, const Join& join, Indices kept);
/// That reduction, with a dimension for each of `axes`.
Presence projected(const Space& space, const Join& join, std::vector<Indices> axes);

}  // namespace weft::autosched
