// A reduction seen as a sum of products, in whichever algebra makes it one.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ir/program.h"

namespace weft::schedule {

/// `times` distributes over the reducer, and turns its identity into that again.
struct Algebra {
  ir::Reducer reducer = ir::Reducer::Sum;
  ir::Op times = ir::Op::Mul;
  ir::Expr zero;
  ir::Expr one;
};

struct Factor {
  ir::Expr value;
  bool is_condition = false;  // A bool: where it is false there is no term.
};

struct Contraction {
  Algebra algebra;
  std::vector<ir::Binder> binders;
  std::vector<Factor> factors;
  ir::Location location;
};

/// Why the terms of a reduction cannot be regrouped; empty if they can. The functions below take
/// only those that can.
std::string obstacle_to_regrouping(const ir::Expr& reduction);

/// Whether some bound of the range comes from data.
bool is_from_data(const ir::Binder& binder);

/// Reductions and sums inside it are factors like any other.
Contraction contraction_of(const ir::Expr& reduction);

/// With no binders, it is just the product.
ir::Expr to_expr(const Contraction& contraction);

/// So many times a reduction. Only a sum counts a term more than once, or negatively.
struct Term {
  int64_t count = 1;
  ir::Expr reduction;
};

enum class Expansion : uint8_t {
  Flatten,      // Factors that are reductions of the same kind give it their indices.
  MultiplyOut,  // Also, products are distributed over sums, and like terms are collected.
};

/// The terms whose combination is `reduction`, or nothing if they would be too many or too long.
/// The indices that a term gains get names that it does not have yet, and none of `taken`.
std::optional<std::vector<Term>> expanded(const ir::Expr& reduction, Expansion how,
                                          const std::set<std::string>& taken);

/// `name` if it is not taken, and else with the least number after it that makes it so.
std::string fresh_name(const std::string& name, const std::set<std::string>& taken);

/// The reductions in `expr`, in reading order.
std::vector<ir::Expr> reductions_in(const ir::Expr& expr);

}  // namespace weft::schedule
