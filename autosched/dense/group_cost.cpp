#include "autosched/dense/group_cost.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <ranges>

#include "autosched/nest/operands.h"
#include "autosched/nest/plan_cost.h"
#include "autosched/nest/search.h"
#include "ir/index/polynomial.h"

namespace weft::autosched {
namespace {

using schedule::Stage;

/// Finding a member's bounds, and waiting for its last result.
constexpr double member_cycles = 30;
constexpr double shuffle_latency = 2;
/// No member is computed more often than this.
constexpr double most_recomputation = 2.5;
constexpr size_t compared_tiles = 4;
/// The stages of a tile wait for memory and compute by turns. The larger it is, the less that
/// hides.
constexpr double exposed_in_turns = 0.9;
constexpr double exposed_in_steps = 0.1;

Counts counts_of(const std::vector<Extent>& extents) {
  Counts counts;
  for (const Extent& extent : extents) {
    counts.push_back(extent.count);
  }
  return counts;
}

/// The next stage of a tile waits while the lanes of the last reduction are halved, again and
/// again.
double wait_across_lanes(const Nest& nest, const Plan& tile) {
  if (!tile.vector || !nest.axes[*tile.vector].reduces) {
    return 0;
  }
  const double halvings = std::log2(static_cast<double>(tile.tile[*tile.vector]));
  return halvings * (nest.combine.latency + shuffle_latency);
}

}  // namespace

Profile::Profile(const Estimates& estimates, const Stage& stage)
    : nest(describe_nest(estimates, stage, estimates.loop_extents(stage, estimates.region(stage)),
                         0)) {
  nest.may_use_threads = true;
  const Machine& machine = estimates.machine();
  cycles = best_plan(nest, machine).cycles;
  for (Plan& tile : promising_tiles(nest, ranked_tiles(nest, machine))) {
    if (tiles.size() < compared_tiles) {
      const StepCost step = step_cost(nest, tile, machine);
      tiles.emplace_back(std::move(tile), step);
    }
  }
}

GroupCost::GroupCost(const Estimates& estimates, const Profile& host, Tiling tiling)
    : estimates_(&estimates), group_{.tiling = std::move(tiling)} {
  GroupStage first{.stage = host.nest.stage, .region = estimates.region(*host.nest.stage)};
  first.window = first.region;
  for (size_t d = 0; d < first.region.size(); ++d) {
    first.follows.push_back(AxisSet{1} << d);
    if (const int64_t size = group_.tiling.sizes[d]; size > 0) {
      group_.tasks *= static_cast<double>(ir::ceil_divide(first.region[d].extent(), size));
      first.region[d] = first.region[d].middle(size);
      first.window[d] =
          first.region[d].middle(d == group_.tiling.sliding ? group_.tiling.step : size);
    }
  }
  group_.stages.push_back(std::move(first));
  add_share(host);
}

void GroupCost::add(const Profile& member, const std::vector<AxisSet>& follows) {
  const AxisSet followed = std::reduce(follows.begin(), follows.end(), AxisSet{0}, std::bit_or());
  if (shares_.size() < size_++ || (group_.tiling.tiled_axes() & ~followed) != 0) {
    return;
  }
  const Stage& stage = *member.nest.stage;
  GroupStage added{&stage, follows};
  added.region = estimates_->needed(
      stage.tensor, [&](const Stage& reader) { return &group_.find(&reader)->region; });
  const Region& host = estimates_->region(group_.host());
  const double tiles = volume(host) / volume(group_.stages.front().region);
  if (tiles * volume(added.region) > most_recomputation * volume(estimates_->region(stage))) {
    return;
  }
  added.window = !group_.tiling.sliding
                     ? added.region
                     : estimates_->needed(stage.tensor, [&](const Stage& reader) {
                         return &group_.find(&reader)->window;
                       });
  group_.stages.push_back(std::move(added));
  add_share(member);
}

void GroupCost::keep_first(size_t stages) {
  size_ = stages;
  shares_.resize(std::min(shares_.size(), stages));
  group_.stages.resize(shares_.size());
}

Group GroupCost::group(size_t stages) const {
  Group group = group_;
  group.stages.resize(stages);
  return group;
}

GroupCost::Read GroupCost::read_of(const Operand& operand, const GroupStage& stage,
                                   const Counts& extents) const {
  const Machine& machine = estimates_->machine();
  const Footprint covered = footprint_of(operand, extents, machine.target().cache_line_bytes);
  const double bytes = covered.bytes();
  const AxisSet tiled = group_.tiling.tiled_axes();
  const AxisSet moving = axes_moving(operand.access, stage) & tiled;
  const bool stays = std::bit_width(moving) < std::bit_width(tiled);
  // What an earlier tile has read is nearer than the rest.
  const double first = std::min(bytes, operand.tensor_bytes / group_.tasks);
  const bool is_recent = stays || std::has_single_bit(tiled);
  const Level near = std::min(operand.home, is_recent ? machine.level_holding(2 * bytes) : L3);
  // Tiles of whole rows follow each other in memory.
  const double run =
      covered.runs <= operand.copies && !stays ? operand.tensor_bytes : covered.run_bytes;
  const double wait =
      Machine::transfer(operand.home, first, run) + Machine::transfer(near, bytes - first, run);
  const bool steps = group_.tiling.sliding && has(moving, *group_.tiling.sliding);
  const double part = steps ? volume(stage.window) / volume(stage.region) : 1;
  return {operand.tensor(), bytes, bytes * part, wait * (operand.is_result ? 1.6 : 1)};
}

void GroupCost::add_share(const Profile& profile) {
  const Machine& machine = estimates_->machine();
  const Nest& nest = profile.nest;
  const GroupStage& stage = group_.stages.back();
  const Tiling& tiling = group_.tiling;
  const Counts extents = counts_of(estimates_->loop_extents(*stage.stage, stage.region));
  Counts in_step = extents;
  double steps = 1;
  for (size_t d = 0; tiling.sliding && !tiling.written_level && d < stage.follows.size(); ++d) {
    if (has(stage.follows[d], *tiling.sliding)) {
      in_step[d] = std::min(tiling.step, extents[d]);
      steps *= static_cast<double>(extents[d]) / static_cast<double>(in_step[d]);
    }
  }
  Share share{std::numeric_limits<double>::infinity(), nest.is_contraction()};
  for (const auto& [tile, step] : profile.tiles) {
    double cycles = member_cycles + wait_across_lanes(nest, tile) +
                    compute_cycles(nest, tile, step, in_step, machine);
    for (size_t n = 1; n < nest.operands.size(); ++n) {
      const Operand& operand = nest.operands[n];
      const bool is_prepared =
          operand.is_const && (axes_moving(operand.access, stage) & tiling.tiled_axes()) == 0;
      if (tile.packing[n] != Packing::None && !is_prepared) {
        cycles += packing_cycles(operand, tile, in_step, machine);
      }
    }
    share.compute_cycles = std::min(share.compute_cycles, steps * cycles);
  }
  for (const Operand& operand : nest.operands) {
    share.reads.push_back(read_of(operand, stage, extents));
  }
  shares_.push_back(std::move(share));
}

double GroupCost::cycles(size_t stages) const {
  const auto slides = [&](const GroupStage& stage) { return group_.slides(stage); };
  if (shares_.size() < stages ||
      (group_.tiling.sliding &&
       std::ranges::none_of(group_.stages | std::views::take(stages), slides))) {
    return std::numeric_limits<double>::infinity();
  }
  double compute = 0;
  double passed_bytes = 0;  // From one stage to another, or read a second time.
  double held_bytes = 0;
  bool has_contraction = false;
  std::vector<Read> outside;
  for (size_t n = 0; n < stages; ++n) {
    const GroupStage& stage = group_.stages[n];
    compute += shares_[n].compute_cycles;
    has_contraction |= shares_[n].is_contraction;
    for (const Read& read : shares_[n].reads) {
      const auto same = std::ranges::find(outside, read.tensor, &Read::tensor);
      if (same == outside.end()) {
        outside.push_back(read);
        continue;
      }
      passed_bytes += std::min(read.bytes, same->bytes);
      *same = read.wait_cycles > same->wait_cycles ? read : *same;
    }
    if (n > 0) {
      const int bytes = stage.stage->tensor.type().bytes();
      std::erase_if(outside, [&](const Read& read) { return read.tensor == stage.stage->tensor; });
      passed_bytes += volume(stage.region) * bytes;
      held_bytes += volume(stage.window) * bytes;
    }
  }
  double wait = 0;
  const double member_bytes = held_bytes;
  for (const Read& read : outside) {
    wait += read.wait_cycles;
    held_bytes += read.step_bytes;
  }
  const Machine& machine = estimates_->machine();
  // A product goes through its large operands in blocks, so they need not fit.
  const Level level = machine.level_holding(has_contraction ? 1.5 * member_bytes : held_bytes);
  const double passing = Machine::transfer(level, passed_bytes);
  const double exposed = has_contraction || group_.tiling.sliding
                             ? exposed_in_steps
                             : exposed_in_turns * held_bytes / (held_bytes + machine.capacity(L1));
  const double core = overlapped({compute, passing}) + 0.3 * passing;
  const double tile = overlapped({core, wait}) + exposed * std::min(core, wait);
  const double tiles =
      volume(estimates_->region(group_.host())) / volume(group_.stages.front().region);
  return machine.on_threads(tile * (tiles + group_.tasks) / 2, group_.tasks);
}

double searched_cycles(const Estimates& estimates, const Group& group) {
  double tile = 0;
  for (const GroupStage& stage : group.stages) {
    tile += member_cycles + best_plan(nest_in(estimates, group, stage), estimates.machine()).cycles;
  }
  const Tiling& tiling = group.tiling;
  const double steps =
      tiling.sliding
          ? 1 + static_cast<double>(ir::ceil_divide(tiling.sizes[*tiling.sliding], tiling.step))
          : 1;
  const double tiles = volume(estimates.region(group.host())) / volume(group.stages.front().region);
  return estimates.machine().on_threads(tile * steps * (tiles + group.tasks) / 2, group.tasks);
}

}  // namespace weft::autosched
