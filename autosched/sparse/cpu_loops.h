// The other half of a physical plan: lanes, register tiles, prefetches and tasks for a CPU.
#pragma once

#include <optional>
#include <vector>

#include "autosched/base/chain_writer.h"
#include "autosched/sparse/structure.h"

namespace weft::autosched {

struct CpuLoops {
  /// So many iterations of a loop at once.
  struct Group {
    size_t axis = 0;
    int64_t count = 1;
  };
  struct Prefetch {
    ir::Symbol tensor;
    size_t axis = 0;
    int64_t distance = 0;
  };

  std::vector<size_t> order;  // Of the axes. One with a group stands here for its outer part.
  std::optional<Group> lanes;
  std::optional<Group> copies;
  int64_t rows_per_bundle = 0;  // Of the last loop but one.
  std::vector<Prefetch> prefetches;
};

/// The loops as they are, for a machine that another scheduler maps them to.
CpuLoops plain_loops(const Ordering& ordering);

CpuLoops map_to_cpu(const Model& model, const Keepings& keepings, const StagePlan& plan);

/// Writes `reorder`, and what acts inside the outermost loop.
void write_inner_loops(const StagePlan& plan, const CpuLoops& loops, ChainWriter& chain);

/// Shares the outermost loop, which does not reduce, in tasks of like cost.
void write_tasks(const StagePlan& plan, const CpuLoops& loops, ChainWriter& chain);

/// The iterations of its outermost loop for which a stage computes its guests at once. Nothing if
/// it has none in strips.
std::optional<int64_t> rows_in_strip(const Model& model, const StagePlan& plan);

}  // namespace weft::autosched
