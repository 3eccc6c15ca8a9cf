// A loop that is split again and again has bounds that no person would write: quotients of
// quotients, and outer parts that run once. These functions say the same more plainly.
#pragma once

#include "ir/index/facts.h"
#include "ir/loop.h"

namespace weft::codegen::cuda {

/// Replaces each serial loop that runs at most once by its body, under a test. Subscripts that only
/// such a loop moved become constants, so that their buffers can be registers.
ir::Block without_single_steps(ir::Block block, ir::Facts& facts);

/// Makes one quotient of nested ones, and takes quotients out of comparisons.
ir::Block with_plain_quotients(ir::Block block);

/// `index < end`, multiplied out if `end` has a quotient: `i * 4 < n` for `i < (n + 3) / 4`.
ir::Expr is_below(const ir::Expr& index, const ir::Expr& end);

}  // namespace weft::codegen::cuda
