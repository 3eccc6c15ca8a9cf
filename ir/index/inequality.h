// Conditions on indices as inequalities. A Polynomial `p` stands here for `p >= 0`.
#pragma once

#include <optional>
#include <vector>

#include "ir/expr.h"
#include "ir/index/polynomial.h"

namespace weft::ir {

/// A comparison of scalar Index values that reads no memory, and so holds or fails for as long
/// as its variables are in scope.
bool is_index_comparison(const Expr& expr);

/// Whether `and`, `or` and `not` join any index comparison into `condition`.
bool constrains_indices(const Expr& condition);

/// Inequalities that follow when `condition` has the value `truth`.
std::vector<Polynomial> implied_inequalities(const Expr& condition, bool truth = true);

/// Inequalities that together say the same, with `min(a, b) >= 0` taken apart.
std::vector<Polynomial> conjuncts(const Polynomial& inequality);

/// The inequality as a readable comparison.
Expr as_condition(const Polynomial& inequality);

/// One side of a variable's half-open range.
struct Solution {
  bool is_end = false;
  Expr bound;
};

/// Solves for `variable`, if it has a constant coefficient that is not 0.
std::optional<Solution> solve(const Polynomial& inequality, const Symbol& variable);

}  // namespace weft::ir
