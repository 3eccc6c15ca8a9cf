// Asks ISL's scheduler which loops of a recurrence can be tiled together, and after what skew.
#pragma once

#include <cstdint>
#include <vector>

#include "schedule/recurrence/axes.h"

namespace weft::autosched {

/// One loop of a permutable band: no dependence points backwards along it.
struct BandLoop {
  size_t dimension = 0;  // Of the leader.
  int direction = 1;
  std::vector<int64_t> skews;  // By each earlier loop of the band, taken before its own skew.
  bool is_coincident = false;  // No dependence moves along it.
};

/// The outermost band, as far as `reverse`, `skew` and `reorder` can say it. The knot's `axes` are
/// the candidates, and its dependences are all still open.
std::vector<BandLoop> outermost_band(const schedule::Knot& knot, const schedule::Stage& leader,
                                     schedule::IndexSets& sets);

}  // namespace weft::autosched
