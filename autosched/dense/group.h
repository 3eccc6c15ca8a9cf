// Stages that run together: each tile of a host first computes what it needs of the members.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "autosched/dense/freedom.h"
#include "autosched/nest/plan.h"

namespace weft::autosched {

struct Tiling {
  /// For each index of the host, the values in one tile, or 0 for all of them.
  Counts sizes;
  /// A tile is an iteration of this loop, which the written schedule has made.
  std::optional<size_t> written_level;
  /// A tile goes down this index `step` values at a time, and the members' windows slide with it.
  std::optional<size_t> sliding;
  int64_t step = 1;

  AxisSet tiled_axes() const;
};

struct GroupStage {
  const schedule::Stage* stage = nullptr;
  std::vector<AxisSet> follows;  // For each index, those of the host that move it.
  Region region;                 // In one tile.
  Region window;                 // In one step, if the tiling slides, and else the same.
};

struct Group {
  std::vector<GroupStage> stages;  // The host, and then each member after its readers.
  Tiling tiling;
  double tasks = 1;

  const schedule::Stage& host() const { return *stages.front().stage; }
  const GroupStage* find(const schedule::Stage* stage) const;
  /// Whether the stage keeps some of its window from one step to the next.
  bool slides(const GroupStage& stage) const;
  /// What the members hold at once.
  double window_bytes() const;
};

/// The host's indices that move an expression of a stage's indices.
AxisSet axes_moving(const ir::Expr& expr, const GroupStage& stage);

/// For each index of `stage`, those of the host that move it in every read. Nothing unless all of
/// its readers are among `readers`.
std::optional<std::vector<AxisSet>> axes_followed(const Estimates& estimates,
                                                  const schedule::Stage& stage,
                                                  const std::vector<GroupStage>& readers);

/// The loops that one run of a stage of the group has.
Nest nest_in(const Estimates& estimates, const Group& group, const GroupStage& stage);

}  // namespace weft::autosched
