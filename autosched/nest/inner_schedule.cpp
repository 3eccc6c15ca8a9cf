#include "autosched/nest/inner_schedule.h"

#include "autosched/nest/plan_writer.h"
#include "autosched/nest/search.h"

namespace weft::autosched {

void write_inner_schedule(const Model& model, const schedule::Stage& stage,
                          const std::vector<int64_t>& extents, bool may_use_threads,
                          ChainWriter& chain, const StorageOf& storage_of) {
  std::vector<Extent> loops = model.estimates.loop_extents(stage, model.estimates.region(stage));
  AxisSet pinned = 0;
  for (size_t a = 0; a < loops.size(); ++a) {
    loops[a].unknowns |= loops[a].count == extents[a] ? 0 : unknown_data;
    loops[a].count = std::max<int64_t>(extents[a], 1);
    pinned |= extents[a] <= 1 ? AxisSet{1} << a : 0;
  }
  Nest nest = describe_nest(model.estimates, stage, loops, pinned, storage_of);
  nest.may_use_threads = may_use_threads;
  const Plan plan = choose_plan(model, nest);
  LoopWriter writer(stage, chain);
  write_plan(model, nest, plan, writer);
  chain.because(reason_for(nest, plan, model.machine));
}

}  // namespace weft::autosched
