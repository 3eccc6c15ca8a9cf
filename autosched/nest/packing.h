// Which operands of a plan could gain from being copied into the order in which it reads them.
#pragma once

#include <vector>

#include "autosched/nest/plan.h"

namespace weft::autosched {

/// Packs the operands that the lanes would otherwise gather again and again.
void pack_gathered(const Nest& nest, Plan& plan);

/// `tile` under each packing that is worth comparing.
std::vector<Plan> ways_to_pack(const Nest& nest, const Plan& tile);

}  // namespace weft::autosched
