// Replaces each vectorized loop by statements on vectors.
#pragma once

#include "ir/loop.h"
#include "ir/target.h"

namespace weft::codegen {

/// The lanes run in step. A condition or a range that differs between them becomes a mask, under
/// which nothing is read or written. Inside a vectorized loop there is no allocation, and the only
/// mutable variables that are used are declared there. `outer_buffers` are allocated elsewhere.
ir::Block vectorize(ir::Block block, const std::vector<ir::Allocate>& outer_buffers,
                    const ir::Target& target);

}  // namespace weft::codegen
