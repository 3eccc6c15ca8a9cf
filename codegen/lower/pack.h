// `pack` and `prefetch`: both follow the reads that a stage's inner loops are about to make.
#pragma once

#include "codegen/lower/nest_context.h"

namespace weft::codegen {

/// Copies what `body` reads of a tensor, inside the pack's loop, to a buffer that is indexed by the
/// loops that the read depends on, in their order. Adds the loads of that buffer to `packed`. The
/// copy moves to the prepare step if it can.
ir::Block lower_pack(const NestContext& nest, const schedule::Pack& pack, const ir::Expr& body,
                     Overrides& packed);

/// The loop in which a request's prefetches go. That is the one it names, except for a packed
/// tensor: a whole panel at once would stall, so the innermost serial loop asks a little at a time.
int prefetch_level(const NestContext& context, const schedule::PrefetchRequest& request);

/// Touches each cache line of what the request names, for all iterations of the loops inside.
ir::Block lower_prefetch(const NestContext& context, const schedule::PrefetchRequest& request,
                         const ir::Expr& body, const Overrides& packed, int line_bytes);

}  // namespace weft::codegen
