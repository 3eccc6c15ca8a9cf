// The reads that a stage's inner loops are about to make, which `pack` and `prefetch` both follow.
#pragma once

#include <vector>

#include "codegen/lower/nest_context.h"

namespace weft::codegen {

/// The distinct reads of `tensor` in `body` that depend on the stage's own loops alone. If there is
/// none, it refuses the directive at `cause`.
std::vector<ir::Expr> reads_of(const NestContext& context, const ir::Symbol& tensor,
                               const ir::Expr& body, const ir::Location& cause);

/// The loops inside loop `site` that move `expr`, outermost first.
std::vector<size_t> levels_inside(const LoopSpace& space, int site, const ir::Expr& expr);

}  // namespace weft::codegen
