// Keeps a term that does not exist from meeting NaN or infinity.
//
// In `sum[j](A[i, j] * x[j] * rsqrt(degree[i]))` an empty row has no term, and gives 0. Once the
// sum is factored it would give 0 times infinity. So a partial result that is the algebra's zero
// decides its product, wherever that may stand for no terms at all.
#pragma once

#include <span>

#include "schedule/rewrite/draft.h"

namespace weft::schedule {

/// Fills in where `partial`, which is `contraction` over `indices`, may have no term.
void find_gates(const Draft& draft, const Contraction& contraction,
                std::span<const ir::Symbol> indices, Partial& partial);

/// What is left of a reduction when `moved` has become one of the factors of `rest`.
/// `is_gated` is that of its `Partial`.
ir::Expr remainder_of(const Draft& draft, const Contraction& rest, const Contraction& moved,
                      bool is_gated);

/// Guards the products inside reductions. That hides them from rewrites, so it comes after all.
void guard_reductions(Draft& draft);

}  // namespace weft::schedule
