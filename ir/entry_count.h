// `entries(A)`, which only the condition of a `specialize` may hold.
#pragma once

#include <functional>

#include "ir/traverse.h"

namespace weft::ir {

/// The number of values that a sparse input stores, as an I64.
inline Expr entry_count(const Symbol& input) {
  return call(Scalar::I64, "entries", {access(input, {})});
}

/// `condition` with what `count_of` gives for each input whose entries it counts.
inline Expr with_entry_counts(const Expr& condition,
                              const std::function<Expr(const Symbol&)>& count_of) {
  return replace(condition, [&](const Expr& node) {
    return node.op() == Op::Call ? count_of(node.arg(0).symbol()) : Expr();
  });
}

}  // namespace weft::ir
