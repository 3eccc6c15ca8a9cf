// The loop nest of one stage, with its accumulators, packs and prefetches.
#pragma once

#include <vector>

#include "codegen/lower/listing.h"
#include "codegen/lower/nest_context.h"
#include "ir/target.h"

namespace weft::codegen {

struct Nest {
  ir::Block block;
  std::vector<ir::Symbol> loops;  // The indices of the stage's own loops, outermost first.
};

/// Computes a definition over `region`, or any other stage over its own ranges. Its tensor and all
/// that is computed further out are in the memory of `surroundings`.
Nest lower_stage(const schedule::Stage& stage, const schedule::Box& region,
                 Surroundings& surroundings, const ir::Target& target,
                 const Listing* listing = nullptr);

}  // namespace weft::codegen
