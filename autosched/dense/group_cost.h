// The time that a group takes under one tiling, kept up to date as members are added.
#pragma once

#include <vector>

#include "autosched/dense/group.h"
#include "autosched/nest/tile_cost.h"

namespace weft::autosched {

/// What is known of a stage by itself, at root.
struct Profile {
  Profile(const Estimates& estimates, const schedule::Stage& stage);

  Nest nest;
  std::vector<std::pair<Plan, StepCost>> tiles;  // The promising ones.
  double cycles = 0;                             // Under its best plan.
};

class GroupCost {
 public:
  GroupCost(const Estimates& estimates, const Profile& host, Tiling tiling);

  /// `follows` has, for each index of the stage, those of the host that move it in every read.
  void add(const Profile& member, const std::vector<AxisSet>& follows);
  void keep_first(size_t stages);

  /// The host and the members before number `stages`.
  Group group(size_t stages) const;
  /// Infinite if some member would be computed again and again. It takes each stage to run at the
  /// speed of its register tile, which is quick to find.
  double cycles(size_t stages) const;

 private:
  struct Read {
    ir::Symbol tensor;
    double bytes = 0;        // That one tile covers.
    double step_bytes = 0;   // That one step does.
    double wait_cycles = 0;  // If the tensor is at root.
  };
  struct Share {
    double compute_cycles = 0;
    bool is_contraction = false;
    std::vector<Read> reads;  // The first is its result.
  };

  void add_share(const Profile& profile);
  Read read_of(const Operand& operand, const GroupStage& stage, const Counts& extents) const;

  const Estimates* estimates_;
  Group group_;
  std::vector<Share> shares_;  // They stop at a member that does not suit the tiling.
  size_t size_ = 1;
};

/// The same by a search of each stage's plans in the tile, which is slower and knows more.
double searched_cycles(const Estimates& estimates, const Group& group);

}  // namespace weft::autosched
