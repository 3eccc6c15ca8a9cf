// Fits the width and the bounds of a vectorized loop to what the processor does well.
#pragma once

#include <optional>

#include "codegen/passes/vector_values.h"
#include "ir/loop.h"
#include "ir/target.h"

namespace weft::codegen {

/// Scalar code with the same effect as the vectorized `loop`, if there is some that makes better
/// vectors. The loops in it may improve further, but not for ever.
std::optional<ir::Block> reshape_vector_loop(const ir::For& loop,
                                             const VectorValues::Buffers& buffers,
                                             const ir::Target& target);

}  // namespace weft::codegen
