// The schedule of one stage whose place, and perhaps whose outer loops, are already decided.
#pragma once

#include <cstdint>
#include <vector>

#include "autosched/base/chain_writer.h"
#include "autosched/model/model.h"
#include "autosched/nest/nest.h"

namespace weft::autosched {

/// Adds tiling, order, register blocking, packing, lanes and threads to `chain`, and a reason.
/// `extents` has the likely count for each of the stage's loops. One whose count is 1 is not split
/// or renamed, and ends up outside the others. The stage is one of the model's pipeline.
void write_inner_schedule(const Model& model, const schedule::Stage& stage,
                          const std::vector<int64_t>& extents, bool may_use_threads,
                          ChainWriter& chain, const StorageOf& storage_of);

}  // namespace weft::autosched
