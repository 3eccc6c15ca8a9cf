// The terms of a reduction that lie in padding, and so need not be visited.
#pragma once

#include <vector>

#include "schedule/stage.h"

namespace weft::schedule {

/// `if inside then element else padding`, marked as the read of a padded view. Unlike a zero that a
/// program writes, its zero decides a product even beside NaN or infinity.
ir::Expr padded_element(const ir::Expr& inside, const ir::Expr& element, const ir::Expr& padding);

/// Whether a subscript moves with both an index of the element and one of the reduction, as a
/// convolution's `h + r - 1` does.
bool slides(const ir::Expr& subscript, const std::vector<ir::Symbol>& indices,
            const std::vector<ir::Binder>& terms);

/// Comparisons of indices, each of which holds for every term that changes the stage's reduction.
/// They are the guards of windows that slide. The stage is in index form.
std::vector<ir::Expr> tests_of_padding(const Stage& stage);

}  // namespace weft::schedule
