#include "autosched/dense/tilings.h"

#include <algorithm>

namespace weft::autosched {
namespace {

using schedule::Stage;

/// An index with at most this many values, such as a colour, may stay inside the tiles.
constexpr int64_t most_planes = 4;

/// Outside a parallel loop a member would run on one thread, and inside a reduction loop what
/// follows the reduction could not read it.
std::vector<Tiling> written_tilings(const Estimates& estimates, const Stage& host, size_t pinned) {
  const Region& whole = estimates.region(host);
  const auto parallel =
      std::ranges::find(host.loops, ir::LoopKind::Parallel, &schedule::Loop::kind);
  const size_t first = parallel != host.loops.end() ? parallel - host.loops.begin() : 0;
  std::vector<Tiling> tilings;
  AxisSet tiled = 0;
  for (size_t level = 0; level < pinned; ++level) {
    const schedule::Loop& loop = host.loops[level];
    if (loop.reduces || loop.kind == ir::LoopKind::Vectorized ||
        loop.kind == ir::LoopKind::Unrolled) {
      break;
    }
    const std::vector<ir::Symbol> origins = origins_of(host, loop.variable);
    const Region tile = estimates.inside(host, whole, level);
    Tiling tiling{.written_level = level};
    for (size_t d = 0; d < whole.size(); ++d) {
      tiled |= std::ranges::count(origins, host.indices[d].index) > 0 ? AxisSet{1} << d : 0;
      tiling.sizes.push_back(has(tiled, d) ? tile[d].extent() : 0);
    }
    if (level >= first) {
      tilings.push_back(std::move(tiling));
    }
  }
  return tilings;
}

class TilingLister {
 public:
  TilingLister(const Stage& host, const Region& region) : region_(region) {
    for (size_t d = 0; d < region.size(); ++d) {
      if (!host.loops[d].reduces && (region[d].extent() > 1 || region[d].unknowns != 0)) {
        axes_.push_back(d);
      }
    }
    has_columns_ = !axes_.empty() && (!host.reduction || axes_.size() > 1);
  }

  /// One axis is cut in strips. Those before it go one value at a time, are cut too or stay whole,
  /// and of those after it only the last may be cut.
  std::vector<Tiling> list() {
    for (size_t strip = 0; strip < axes_.size(); ++strip) {
      for (const Counts& sizes : ways_to_lead(strip)) {
        add_strips(sizes, axes_[strip]);
      }
    }
    return std::move(tilings_);
  }

 private:
  bool is_part(int64_t size, size_t d) const { return size == 1 || size < region_[d].extent(); }

  std::vector<Counts> ways_to_lead(size_t strip) const {
    Counts single(region_.size());
    Counts with_planes(region_.size());
    for (size_t n = 0; n < strip; ++n) {
      const Range& range = region_[axes_[n]];
      single[axes_[n]] = 1;
      with_planes[axes_[n]] = range.unknowns == 0 && range.extent() <= most_planes ? 0 : 1;
    }
    std::vector<Counts> ways{single};
    if (with_planes != single) {
      ways.push_back(with_planes);
    }
    if (strip > 0 && strip + 1 < axes_.size() && is_part(32, axes_[strip - 1])) {
      ways.push_back(with_planes);
      ways.back()[axes_[strip - 1]] = 32;
    }
    // A producer that reduces over the leading axes, as in a batch normalization, needs them whole.
    if (const Counts whole(region_.size()); strip + 1 < axes_.size() && with_planes != whole) {
      ways.push_back(whole);
    }
    return ways;
  }

  void add_strips(Counts sizes, size_t d) {
    const size_t last = axes_.back();
    if (d == last) {
      for (const int64_t size : {1, 2, 4, 8, 16, 24, 48, 96, 256, 1024, 4096}) {
        sizes[d] = size;
        if (is_part(size, d) && (size >= 16 || !has_columns_)) {
          tilings_.push_back({sizes});
        }
      }
      return;
    }
    for (const int64_t rows : {1, 2, 4, 8, 16, 24, 48, 64, 96, 192}) {
      for (const int64_t columns : {0, 64, 256, 1024}) {
        sizes[d] = rows;
        sizes[last] = columns;
        if (is_part(rows, d) && 2 * columns <= region_[last].extent() &&
            (columns == 0 || rows > 2)) {
          add_with_sliding(sizes);
        }
      }
    }
  }

  void add_with_sliding(const Counts& sizes) {
    tilings_.push_back({sizes});
    const auto strip = std::ranges::find_if(axes_, [&](size_t d) { return sizes[d] > 1; });
    if (strip != axes_.end() && *strip != axes_.back() && sizes[*strip] >= 16 &&
        (sizes[axes_.back()] == 0 || sizes[axes_.back()] >= 256)) {
      for (const int64_t step : {1, 2, 4}) {
        tilings_.push_back({.sizes = sizes, .sliding = *strip, .step = step});
      }
    }
  }

  const Region& region_;
  std::vector<size_t> axes_;
  bool has_columns_ = false;  // The last axis is for lanes.
  std::vector<Tiling> tilings_;
};

}  // namespace

std::vector<Tiling> tilings_of(const Estimates& estimates, const Stage& host,
                               const Freedom& freedom) {
  if (freedom.pinned_loops > 0) {
    return written_tilings(estimates, host, freedom.pinned_loops);
  }
  return TilingLister(host, estimates.region(host)).list();
}

}  // namespace weft::autosched
