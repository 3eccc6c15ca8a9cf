// Lists the innermost loops that a nest could have: which is in lanes, and which are unrolled.
#pragma once

#include <vector>

#include "autosched/nest/plan.h"

namespace weft::autosched {

/// Plans with no packing, and no blocks other than those that their tiles imply. All are legal, and
/// one has no lanes.
std::vector<Plan> register_tiles(const Nest& nest, const Machine& machine);

}  // namespace weft::autosched
