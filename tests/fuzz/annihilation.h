// Where a temporary's zero meets NaN or infinity, the language allows two results. The interpreter
// gives one of them, and this is how the fuzzer finds the other.
#pragma once

#include "ir/program.h"

namespace weft::fuzz {

/// `program`, changed so that any zero decides its product, and any infinity its sum, unless it is
/// known to be no fill. An element on which the two programs agree has just one valid value.
ir::Program with_most_annihilation(ir::Program program);
/// The same for one statement alone, since each may choose for itself.
ir::Program with_annihilation_in(ir::Program program, size_t statement);

/// `program`, changed so that a zero decides its product in the terms of a sum, if it may be
/// padding.
ir::Program without_padded_products(ir::Program program);

/// `program`, changed so that a value is no longer absent after an `if` whose sides have different
/// fills, where the language also allows two results.
ir::Program with_least_annihilation(ir::Program program);

/// `program`, changed so that a reduction gives `number` where regrouping its terms may change its
/// value: where it is NaN, an infinite sum, or a best of sums that is infinitely good.
ir::Program with_unsettled_reductions(ir::Program program, double number);

}  // namespace weft::fuzz
