// What may end before its range does: the reducer `until`, and a loop with a Break.
#pragma once

#include <algorithm>

#include "ir/loop.h"

namespace weft::ir {

inline bool is_search(const Expr& expr) {
  return expr.op() == Op::Reduce && static_cast<Reducer>(expr->integer) == Reducer::Until;
}

/// Whether `body` has a Break for the loop that it is the body of.
inline bool breaks_out(const Block& body) {
  return std::ranges::any_of(body, [](const Stmt& stmt) {
    const auto* branch = std::get_if<Branch>(&stmt.node);
    return std::holds_alternative<Break>(stmt.node) ||
           (branch != nullptr && (breaks_out(branch->then_body) || breaks_out(branch->else_body)));
  });
}

}  // namespace weft::ir
