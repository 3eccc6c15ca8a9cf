#include "autosched/poly/tiles.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>

#include "autosched/nest/loop_writer.h"

namespace weft::autosched {
namespace {

/// A shorter side leaves too few tiles on a wavefront.
constexpr int64_t least_wavefront_extent = 512;
constexpr int64_t tile_rows_for_each_core = 4;
constexpr int64_t vectors_in_flight = 4;
constexpr int64_t jammed_rows = 3;
constexpr double least_tile_rows = 8;
constexpr int64_t least_tile_steps = 8;
/// The rows of a block that a step reads and does not compute.
constexpr double halo_rows = 4;

class TileWriter {
 public:
  TileWriter(const Model& model, const KnotProfile& profile, ChainWriter& chain)
      : model_(model),
        profile_(profile),
        leader_(*profile.leader),
        chain_(chain),
        loops_(leader_, chain),
        has_lanes_(!profile.dimensions.back().carries) {
    for (size_t b = 0; b < profile.band.size(); ++b) {
      if (dimension(b).extent > 1 && !dimension(b).is_free) {
        tiled_.push_back(b);
      }
    }
  }

  bool write() {
    // A loop outside the band would have to stay inside every tile, whole.
    if (tiled_.size() < 2 || profile_.band.size() < profile_.dimensions.size()) {
      return false;
    }
    const auto carriers =
        std::ranges::count_if(tiled_, [&](size_t b) { return dimension(b).carries; });
    const bool pays = carriers == 1 ? planes_outgrow_cache() && !profile_.is_read_at_each_step
                                    : needs_wavefronts();
    if (!model_.decide(leader_, "band tiles", pays, true)) {
      return false;
    }
    const std::vector<int64_t> sides = carriers == 1 ? stencil_sides() : wavefront_sides();
    // A loop that stays whole and innermost has no use for its skew.
    write_skews(sides.back() == 0 && has_lanes_ ? tiled_.back() : profile_.band.size());
    write_tiles(sides, carriers == 1);
    return true;
  }

 private:
  const KnotProfile::Dimension& dimension(size_t b) const {
    return profile_.dimensions[profile_.band[b].dimension];
  }

  int64_t lanes() const { return model_.machine.lanes(leader_.tensor.type().bytes()); }

  /// The bytes of one element of all members, for one step and the next, over the free dimensions
  /// that stay inside a tile.
  double point_bytes() const {
    const KnotProfile::Dimension& last = profile_.dimensions.back();
    return 2 * profile_.bytes * static_cast<double>(last.is_free ? last.extent : 1);
  }

  bool planes_outgrow_cache() const {
    double bytes = point_bytes();
    for (const size_t b : tiled_ | std::views::drop(1)) {
      bytes *= static_cast<double>(dimension(b).extent);
    }
    return dimension(tiled_.front()).extent > 2 &&
           bytes > 4.0 * model_.request.target.cores * model_.machine.capacity(L2);
  }

  bool needs_wavefronts() const {
    const auto is_long = [&](size_t b) { return dimension(b).extent >= least_wavefront_extent; };
    const auto gives_tasks = [&](const KnotProfile::Dimension& one) {
      return one.is_free && one.extent >= model_.request.target.cores;
    };
    return model_.request.target.cores > 1 && is_long(tiled_.back()) &&
           is_long(tiled_[tiled_.size() - 2]) &&
           std::ranges::none_of(profile_.dimensions, gives_tasks);
  }

  /// Inner loops go first, since each is skewed by outer ones as they were.
  void write_skews(size_t spared) {
    for (size_t b = 0; b < profile_.band.size(); ++b) {
      if (profile_.band[b].direction < 0) {
        chain_.add("reverse", {dimension(b).name});
      }
    }
    for (size_t b = profile_.band.size(); b-- > 0;) {
      // A steeper skew is valid too, and one by whole vectors keeps them aligned.
      const bool in_lanes = has_lanes_ && profile_.band[b].dimension == profile_.contiguous();
      for (size_t outer = 0; outer < b; ++outer) {
        const int64_t factor = profile_.band[b].skews[outer];
        const bool is_plain = std::ranges::count(profile_.band[outer].skews, 0) ==
                              std::ssize(profile_.band[outer].skews);
        if (factor != 0 && b != spared) {
          const int64_t steep =
              in_lanes && is_plain ? ir::ceil_divide(factor, lanes()) * lanes() : factor;
          chain_.add("skew", {dimension(outer).name, dimension(b).name,
                              steep * profile_.band[outer].direction * profile_.band[b].direction});
        }
      }
    }
  }

  /// Many steps over a block that stays in L2. Its rows are as long as that allows, which suits the
  /// prefetchers. If they are whole, a wavefront may have only the time tiles to share out.
  std::vector<int64_t> stencil_sides() const {
    const size_t space = tiled_.size() - 1;
    const int64_t cores = model_.request.target.cores;
    const int64_t steps = dimension(tiled_.front()).extent;
    const int64_t width = dimension(tiled_.back()).extent;
    const double points = model_.machine.capacity(L2) / point_bytes() *
                          model_.pick<double>(leader_, "tile volume", {1, 0.5, 2, 0.25});
    const int64_t longest = power_of_two_within(points / (space == 1 ? 8 : least_tile_rows));
    const bool has_tasks = space > 2 || steps >= 2 * cores * least_tile_steps;
    const bool is_whole = space > 1 && width <= longest && is_known() &&
                          model_.decide(leader_, "whole rows", has_tasks, true);

    std::vector<int64_t> sides(tiled_.size());
    const int64_t row =
        is_whole
            ? width
            : std::min(longest, power_of_two_within(static_cast<double>(width) / (2.0 * cores)));
    sides.back() = is_whole ? 0 : std::max(row, 16 * lanes());
    const double rows = points / static_cast<double>(std::max(row, sides.back()));
    for (size_t d = 1; d < space; ++d) {
      const double side = std::pow(rows, 1.0 / static_cast<double>(space - 1)) - halo_rows;
      sides[d] = std::max<int64_t>(static_cast<int64_t>(side) / jammed_rows, 2) * jammed_rows;
    }
    const int64_t most = model_.pick<int64_t>(leader_, "steps in a tile", {32, 16, 64, 8});
    int64_t count = ir::ceil_divide(steps, space > 2 ? most / 2 : most);
    if (space == 1 || (space == 2 && is_whole)) {
      count =
          std::min(ir::ceil_divide(count, cores) * cores, ir::ceil_divide(steps, least_tile_steps));
    }
    sides.front() = ir::ceil_divide(steps, 2 * count) * 2;
    return sides;
  }

  bool is_known() const {
    const Region& region = model_.estimates.region(leader_);
    return std::ranges::none_of(region | std::views::drop(1), &Range::unknowns);
  }

  /// With both planes of a ring at constant distances, neighbouring rows can share their loads.
  void write_lanes(const std::vector<std::string>& points, bool is_stencil) {
    const bool may_jam = is_stencil && points.size() > 2 && is_known() && !profile_.has_followers &&
                         !leader_.reduction;
    if (!may_jam || !model_.decide(leader_, "jammed rows", true, true)) {
      chain_.add("vectorize", {points.back(), lanes() * vectors_in_flight});
      return;
    }
    loops_.unroll(points.front(), 2);
    const std::string copies = loops_.unroll(points[points.size() - 2], jammed_rows);
    chain_.add("reorder", {points.back(), copies}).add("vectorize", {points.back(), 2 * lanes()});
  }

  std::vector<int64_t> wavefront_sides() const {
    std::vector<int64_t> sides(tiled_.size(),
                               model_.pick<int64_t>(leader_, "tile rows", {32, 16, 64}));
    sides.back() = model_.pick<int64_t>(leader_, "tile row", {256, 128, 512, 1024});
    return sides;
  }

  static int64_t power_of_two_within(double count) {
    return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::max(count, 4.0))));
  }

  /// A side of 0 leaves its loop whole.
  void write_tiles(const std::vector<int64_t>& sides, bool is_stencil) {
    std::vector<std::string> order;
    std::vector<std::string> tiles;
    for (size_t d = 0; d < profile_.contiguous(); ++d) {
      if (profile_.dimensions[d].is_free || profile_.dimensions[d].extent <= 1) {
        order.push_back(profile_.dimensions[d].name);
      }
    }
    std::vector<std::string> points;
    for (size_t t = 0; t < tiled_.size(); ++t) {
      points.push_back(dimension(tiled_[t]).name);
      if (sides[t] != 0) {
        tiles.push_back(loops_.split(points.back(), "_tile", sides[t]));
      }
    }
    const std::string& last = profile_.dimensions.back().name;
    if (has_lanes_ || std::ranges::count(points, last) == 0) {
      std::erase(points, last);
      points.push_back(last);
    }
    const std::string outer = tiles[tiles.size() - 2];
    const int64_t rows = tile_rows_for_each_core * model_.request.target.cores;
    if (!is_stencil && tiles.size() == 2) {
      // A wavefront across the whole table would keep all of it alive.
      order.push_back(loops_.split(outer, "_strip", rows));
    }
    order.insert(order.end(), tiles.begin(), tiles.end());
    order.insert(order.end(), points.begin(), points.end());
    for (const schedule::Loop& loop : leader_.loops) {
      if (loop.reduces) {
        order.push_back(loop.variable.name());
      }
    }
    chain_.add("reorder", {order.begin(), order.end()});
    chain_.add("wavefront", {outer, tiles.back(), chain_.fresh_loop("front")})
        .add("parallel", {tiles.back()});
    if (has_lanes_) {
      write_lanes(points, is_stencil);
    }
    chain_.because(is_stencil ? fmt::format("{} steps at a time over skewed tiles that stay in L2; "
                                            "the tiles of a wavefront run in parallel",
                                            sides.front())
                              : "every loop carries the recurrence, but the tiles of a wavefront "
                                "are independent");
  }

  const Model& model_;
  const KnotProfile& profile_;
  const schedule::Stage& leader_;
  ChainWriter& chain_;
  LoopWriter loops_;
  bool has_lanes_;
  std::vector<size_t> tiled_;  // Positions in the band.
};

}  // namespace

bool write_band_tiles(const Model& model, const KnotProfile& profile, ChainWriter& chain) {
  return !profile.dimensions.empty() && TileWriter(model, profile, chain).write();
}

}  // namespace weft::autosched
