// The time that a plan takes: its instructions, its packing, what it moves through each cache, and
// how evenly threads share it.
#pragma once

#include "autosched/nest/plan.h"

namespace weft::autosched {

double cycles_of(const Nest& nest, const Plan& plan, const Machine& machine);

/// The bytes of a packed operand while each axis runs over `extents[axis]` values.
double packed_bytes(const Operand& operand, const Counts& extents);

/// Copying that much of an operand in the order of the plan, without the wait for memory.
double packing_cycles(const Operand& operand, const Plan& plan, const Counts& extents,
                      const Machine& machine);

}  // namespace weft::autosched
