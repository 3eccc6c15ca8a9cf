// A *frontier* is an operand of a reduction that is often the identity, and then makes the whole
// term so: the vertices that a search has reached, or the zeros of an activation. It is stored
// densely, but a loop that finds it empty can skip a whole row of a sparse operand.
#pragma once

#include <utility>
#include <vector>

#include "schedule/call.h"

namespace weft::schedule {

/// The dense factors of a term that decide it when they are the identity of `combine`. A float
/// input is none, since its zero does not decide a product with NaN. The conditions of a term over
/// bools are not listed: they are part of its support.
std::vector<ir::Expr> frontiers_in(const ir::Program& program, ir::Op combine,
                                   const ir::Expr& term);

/// Whether an element of a frontier can make a difference.
ir::Expr is_active(ir::Op combine, const ir::Expr& element);

/// What must hold of the frontiers that a stage's loops reach outside a walk. It is in index form,
/// and its loops are final.
ir::Expr active_frontiers(const Pipeline& pipeline, const Stage& stage, ir::Op combine,
                          const ir::Expr& term);

/// `if_sparse(x, other, n)`: adds the stage `other`, which takes over `reduction` whenever less
/// than one in `n` of the elements of `x` that it reads is active, and `other_count`, which finds
/// that out. Takes a stage that does not own its reduction yet. Gives the new stages, each with the
/// reduction that it is to own.
std::vector<std::pair<const Stage*, ir::Expr>> add_sparse_case(const Call& call,
                                                               const ir::Expr& reduction);

}  // namespace weft::schedule
