// What the decisions about one knot of a recurrence rest on.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "autosched/model/model.h"
#include "autosched/poly/bands.h"

namespace weft::autosched {

/// All of it is in terms of the dimensions of the leader.
struct KnotProfile {
  struct Dimension {
    std::string name;
    int64_t extent = 1;
    bool carries = false;  // In the plain order.
    bool is_free = false;  // No dependence moves along it, so it may go anywhere.
    int direction = 1;
  };

  const schedule::Stage* leader = nullptr;
  bool has_followers = false;
  std::vector<Dimension> dimensions;
  std::vector<size_t> order;  // A valid one for the dimensions, outermost first.
  std::vector<BandLoop> band;
  double terms = 1;  // That the members' reductions add up, for each element of the leader.
  double bytes = 0;  // That the members store for each.
  bool reads_sparse = false;
  bool is_read_at_each_step = false;  // By a later stage, which should then run inside the loops.

  size_t contiguous() const { return dimensions.size() - 1; }
  /// Whether reductions are most of the work, as in a neural network's cell.
  bool is_heavy() const { return terms > 32 || reads_sparse; }
};

KnotProfile profile_of(const Model& model, schedule::Knot knot, const schedule::Stage& leader,
                       schedule::IndexSets& sets);

}  // namespace weft::autosched
