// Computes a recurrence whose order comes from data in waves: see `schedule/recurrence/waves.h`.
#pragma once

#include <functional>
#include <vector>

#include "codegen/lower/listing.h"
#include "ir/target.h"

namespace weft::codegen {

/// Finds each node's wave, sorts the nodes by it, and runs `compute` on each member's part of each.
/// If nodes form a cycle, the order of single elements decides. `memory` holds the members.
ir::Block lower_in_waves(
    const schedule::Pipeline& pipeline, const std::vector<const schedule::Stage*>& members,
    const Memory& memory, ir::Facts& facts,
    const std::function<ir::Block(const schedule::Stage&, const Listing&)>& compute);

}  // namespace weft::codegen
