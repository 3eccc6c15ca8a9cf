// Guesses which way conditions usually go. A wrong guess costs speed and nothing else.
#pragma once

#include <map>
#include <vector>

#include "ir/index/polynomial.h"
#include "ir/loop.h"

namespace weft::codegen {

/// A point well inside the iteration space: sizes are large, and loops are about half way.
class UsualCase {
 public:
  void enter(const ir::For& loop);
  void enter(const ir::Let& let);

  /// Inequalities that usually hold, and that settle the conditions of `expr`. They settle a `min`
  /// or `max` only if it depends on one of `moving`, since any other is computed once.
  void settle(const ir::Expr& expr, const std::vector<ir::Symbol>& moving,
              std::vector<ir::Polynomial>& found) const;

  /// Inequalities under which `condition` has the value `truth`, as far as indices decide it.
  void settle(const ir::Expr& condition, bool truth, std::vector<ir::Polynomial>& found) const;

 private:
  double value_of(const ir::Expr& expr) const;

  std::map<ir::Symbol, double> values_;
};

}  // namespace weft::codegen
