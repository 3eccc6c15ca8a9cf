// A check and its statement are scheduled apart, so they may round a float differently.
#pragma once

#include "frontend/range/needs.h"

namespace weft::frontend {

/// Clamps each subscript in `unproven` that comes from float arithmetic which a schedule may fuse
/// or reassociate. Its check still reports an error; the clamp only keeps a last-bit disagreement
/// between the two from going out of range.
ir::Program clamp_rounded_subscripts(ir::Program program, const Needs& needs,
                                     const ExprMap<ir::Expr>& unproven);

}  // namespace weft::frontend
