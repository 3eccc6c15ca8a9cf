// Which elements of a recurrence need which others, exactly where subscripts and guards are affine.
#pragma once

#include <optional>
#include <vector>

#include "schedule/recurrence/cycles.h"
#include "schedule/recurrence/index_sets.h"

namespace weft::schedule {

struct Dependence {
  Stage* reader = nullptr;  // Both are members.
  Stage* source = nullptr;
  /// The stage that makes the read: `reader`, or a function that is computed for it.
  const Stage* by = nullptr;
  bool is_in_terms = false;  // The read is in the reduction that `by` owns.
  ir::Set pairs;             // Over the subscripts of Part::Reader and Part::Source.
  const ir::Pace* wait =
      nullptr;  // The reader's, if it reads nothing and only waits: see `waits.h`.

  /// The same or more, in few pieces. Each tap of a stencil is a piece, and their hull mostly does.
  ir::Set rough_pairs() const { return pairs.pieces() > 4 ? pairs.hull() : pairs; }
};

struct Dependences {
  std::vector<Dependence> inside;
  /// For each member, the elements that later stages read, over the subscripts of Part::Source.
  std::map<const Stage*, ir::Set> read_later;
};

/// Only the elements of a function that are needed count as readers.
Dependences find_dependences(Pipeline& pipeline, int recurrence, const RootRegions& regions,
                             IndexSets& sets);

}  // namespace weft::schedule
