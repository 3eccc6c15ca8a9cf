#include "autosched/dense/group.h"

#include <algorithm>
#include <bit>

#include "autosched/nest/operands.h"
#include "ir/traverse.h"

namespace weft::autosched {
namespace {

using schedule::Stage;

/// What a step computes: the part of its window that is new.
Region fresh_region(const Group& group, const GroupStage& stage) {
  Region region = stage.window;
  for (size_t d = 0; group.tiling.sliding && d < region.size(); ++d) {
    if (has(stage.follows[d], *group.tiling.sliding)) {
      region[d] = region[d].middle(group.tiling.step);
    }
  }
  return region;
}

}  // namespace

AxisSet Tiling::tiled_axes() const {
  AxisSet axes = 0;
  for (size_t d = 0; d < sizes.size(); ++d) {
    axes |= sizes[d] > 0 ? AxisSet{1} << d : 0;
  }
  return axes;
}

const GroupStage* Group::find(const Stage* stage) const {
  const auto found = std::ranges::find(stages, stage, &GroupStage::stage);
  return found != stages.end() ? &*found : nullptr;
}

bool Group::slides(const GroupStage& stage) const {
  return volume(fresh_region(*this, stage)) < volume(stage.window);
}

double Group::window_bytes() const {
  double bytes = 0;
  for (size_t n = 1; n < stages.size(); ++n) {
    bytes += volume(stages[n].window) * stages[n].stage->tensor.type().bytes();
  }
  return bytes;
}

AxisSet axes_moving(const ir::Expr& expr, const GroupStage& stage) {
  AxisSet axes = 0;
  for (size_t d = 0; d < stage.follows.size(); ++d) {
    axes |= uses(expr, stage.stage->indices[d].index) ? stage.follows[d] : 0;
  }
  return axes;
}

std::optional<std::vector<AxisSet>> axes_followed(const Estimates& estimates, const Stage& stage,
                                                  const std::vector<GroupStage>& readers) {
  std::vector<AxisSet> axes(stage.indices.size(), ~AxisSet{0});
  for (const schedule::Readers::Use& use : estimates.uses_of(stage.tensor)) {
    const auto reader = std::ranges::find(readers, use.reader, &GroupStage::stage);
    if (reader == readers.end()) {
      return std::nullopt;
    }
    for (size_t d = 0; d < axes.size(); ++d) {
      const ir::Expr& subscript = use.read.access.arg(d);
      axes[d] &= subscript->reads_memory ? 0 : axes_moving(subscript, *reader);
    }
  }
  return axes;
}

Nest nest_in(const Estimates& estimates, const Group& group, const GroupStage& stage) {
  const Machine& machine = estimates.machine();
  const Tiling& tiling = group.tiling;
  const Level local = machine.level_holding(2 * group.window_bytes());
  const StorageOf storage_of = [&](const ir::Symbol& tensor) -> std::optional<Storage> {
    const GroupStage* member = group.find(estimates.definition(tensor));
    if (member == nullptr || member == &group.stages.front()) {
      return std::nullopt;
    }
    return Storage{member->window, local};
  };
  AxisSet pinned = 0;
  for (size_t d = 0; &stage == &group.stages.front() && d < tiling.sizes.size(); ++d) {
    pinned |= (d == tiling.sliding ? tiling.step : tiling.sizes[d]) == 1 ? AxisSet{1} << d : 0;
  }
  Nest nest = describe_nest(estimates, *stage.stage,
                            estimates.loop_extents(*stage.stage, fresh_region(group, stage)),
                            pinned, storage_of);
  const AxisSet tiled = tiling.tiled_axes();
  for (Operand& operand : nest.operands) {
    const AxisSet moving = axes_moving(operand.access, stage) & tiled;
    operand.is_const &= moving == 0;
    const bool is_read_earlier =
        std::ranges::any_of(estimates.uses_of(operand.tensor()), [&](const auto& use) {
          const GroupStage* reader = group.find(use.reader);
          return reader != nullptr && reader > &stage;
        });
    if (is_read_earlier || std::bit_width(moving) < std::bit_width(tiled)) {
      // Another stage, or the tile before, has read the same part of it.
      const double bytes =
          footprint_of(operand, extents_of(nest), machine.target().cache_line_bytes).bytes();
      operand.home = std::min(operand.home, machine.level_holding(bytes + group.window_bytes()));
    }
  }
  return nest;
}

}  // namespace weft::autosched
