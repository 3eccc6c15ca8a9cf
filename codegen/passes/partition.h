// Separates the usual iterations of inner loops from those at the edges.
//
// These passes only copy code: one copy runs where some inequalities hold, and the simplifier then
// removes from it all that they settle. So they cannot change a result. They take simplified
// scalar code.
#pragma once

#include <cstdint>
#include "ir/loop.h"

namespace weft::codegen {

/// Code with more statements than this, once unrolled, is not copied again.
constexpr int64_t max_copied_statements = 1200;

/// Gives a copy to the tiles whose vectorized and unrolled loops run in full.
ir::Block separate_full_tiles(ir::Block block, int64_t max_statements = max_copied_statements);

/// Within full tiles, gives a copy to the interior: where guards pass and clamps do nothing.
ir::Block separate_interiors(ir::Block block, int64_t max_statements = max_copied_statements);

}  // namespace weft::codegen
