// `prefetch`: asks for memory some iterations before a stage reads it.
#pragma once

#include "codegen/lower/nest_context.h"

namespace weft::codegen {

/// The loop in which a request's prefetches go. That is the one it names, except for a packed
/// tensor: a whole panel at once would stall, so the innermost serial loop asks a little at a time.
int prefetch_level(const NestContext& context, const schedule::PrefetchRequest& request);

/// Touches each cache line of what the request names, for all iterations of the loops inside.
ir::Block lower_prefetch(const NestContext& context, const schedule::PrefetchRequest& request,
                         const ir::Expr& body, const Overrides& packed, int line_bytes);

}  // namespace weft::codegen
