// Symbolic bounds of Index expressions over ranges of their variables.
#pragma once

#include <functional>
#include <span>

#include "ir/expr.h"
#include "ir/index/facts.h"
#include "ir/index/polynomial.h"

namespace weft::ir {

/// Half-open, like every range. An empty Expr is a side with no bound.
struct Interval {
  Expr begin;
  Expr end;

  bool is_bounded() const { return begin && end; }
};

/// Contains every value of `expr` as the binders run over their ranges and the inequalities
/// `guards` hold. A range may use the binders before it, and may lack a side. If there is no such
/// point, the result means nothing. Data is bounded only if it is at most 16 bits wide.
Interval interval_over(const Expr& expr, std::span<const Binder> binders, Facts& facts,
                       std::span<const Polynomial> guards = {});

/// Widens an interval until it no longer mentions the atoms for which `unknown` holds, as it
/// must for every expression that contains one.
Interval widened(const Interval& interval, const std::function<bool(const Expr&)>& unknown,
                 Facts& facts);

Interval hull(const Interval& a, const Interval& b);
Interval intersection(const Interval& a, const Interval& b);
Interval simplify(const Interval& interval, Facts& facts);

}  // namespace weft::ir
