// The innermost loops of a tensorized stage, as `mma` instructions.
//
// The results are an ordinary register tile, since `tensorize` has split the loops as the hardware
// spreads them over lanes. The operands are spread differently, so each is first gathered into a
// *fragment*, by loops over its lanes and registers.
#pragma once

#include "codegen/lower/nest_context.h"

namespace weft::codegen {

/// The outermost loop that `lower_matrix_product` writes: unrolled loops around the instruction
/// share their fragments. `tile_level` is the outermost loop of the register tile.
size_t first_matrix_level(const NestContext& context, size_t tile_level);

/// The loops from `first` inwards. `element` loads the result that `term` is added to.
ir::Block lower_matrix_product(const NestContext& context, size_t first, const ir::Expr& term,
                               const ir::Expr& element);

}  // namespace weft::codegen
