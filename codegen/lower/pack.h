// `pack`: copies a tensor into the order in which a stage's inner loops read it.
#pragma once

#include "codegen/lower/nest_context.h"

namespace weft::codegen {

/// Copies what `body` reads of a tensor, inside the pack's loop, to a buffer that is indexed by the
/// loops that the read depends on, in their order. Adds the loads of that buffer to `packed`. The
/// copy moves to the prepare step if it can.
ir::Block lower_pack(const NestContext& nest, const schedule::Pack& pack, const ir::Expr& body,
                     Overrides& packed);

}  // namespace weft::codegen
