// Prefetches for a stage that runs by itself, and reads more rows at once than the processor
// follows.
#pragma once

#include <vector>

#include "autosched/base/chain_writer.h"
#include "autosched/model/model.h"
#include "autosched/nest/plan.h"

namespace weft::autosched {

/// What the loop over the vectors of a stencil or a transpose should ask main memory for.
/// `streams` says whether the result bypasses the caches.
std::vector<ChainWriter::Element> elements_ahead(const Model& model, const Nest& nest,
                                                 const Plan& plan, bool streams);

}  // namespace weft::autosched
