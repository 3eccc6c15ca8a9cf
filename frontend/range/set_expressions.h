// From the solver's results back to expressions that entry can compute.
#pragma once

#include "frontend/range/affine_model.h"

namespace weft::frontend {

/// A bool that is true in `set`, given that `context` holds. Both are over uniform variables.
/// Empty if the solver ran out of budget.
ir::Expr to_expr(const Set& set, const Set& context, AffineModel& model);

/// An I64 that equals `function` on its domain, or else empty.
ir::Expr to_expr(const Affine& function, AffineModel& model);

}  // namespace weft::frontend
