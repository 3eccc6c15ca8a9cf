// The sizes that a call gives to its callee.
#pragma once

#include "frontend/check/call_operands.h"
#include "ir/traverse.h"

namespace weft::frontend {

/// Adds the sizes of `callee` to `values`, which has its scalar inputs. They come from the extents
/// of the arguments and of declared targets. One that does not fit is refused, or becomes a
/// requirement of the caller if that depends on its sizes.
void bind_call_sizes(const ir::Program& callee, const CallOperands& operands,
                     const ir::Location& call, const Caller& caller, ir::Substitution& values);

}  // namespace weft::frontend
