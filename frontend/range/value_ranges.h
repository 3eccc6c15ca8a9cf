// Constant bounds on integers, from types, masks, clamps and the ranges of indices.
#pragma once

#include <map>

#include <optional>
#include "frontend/check/value.h"
#include "frontend/range/needs.h"

namespace weft::frontend {

/// Both ends are included.
struct ValueRange {
  Number least = 0;
  Number greatest = 0;

  bool fits(ir::Type type) const {
    return frontend::fits(least, type) && frontend::fits(greatest, type);
  }
  Number magnitude() const { return greatest > -least ? greatest : -least; }
};

/// Index arithmetic stays below this, which leaves lowering room to add and compare.
constexpr Number max_index_magnitude = 0x1p57L;

/// Holds at every needed point, once entry's checks have passed.
class ValueRanges {
 public:
  /// Requirements keep the expressions in `bounded` below `max_index_magnitude`.
  ValueRanges(const ir::Program& program, const Needs& needs, ExprSet bounded = {});

  /// For an integer or a bool.
  ValueRange of(const ir::Expr& expr);

  /// The range that the last operation of `expr` would have if it did not wrap.
  ValueRange before_wrapping(const ir::Expr& expr);

  bool cannot_wrap(const ir::Expr& expr) { return before_wrapping(expr).fits(expr.type()); }

  /// Whether `expr` is made of sizes and scalars alone, and so has one value in a whole call.
  bool is_uniform(const ir::Expr& expr);

  /// What an access to a small integer or bool temporary stands for. Empty for any other.
  ir::Expr definition_of(const ir::Expr& access) const;

  /// If `expr` is an `until`, or reads a tensor that one defines, the range that it searches.
  std::optional<ir::Binder> searched_range(const ir::Expr& expr) const;

 private:
  void learn_definition(const Evaluation& evaluation);
  void learn_indices(const Evaluation& evaluation);
  void learn_binders(const std::vector<ir::Binder>& binders, bool are_declared);
  ValueRange of_variable(const ir::Symbol& symbol) const;
  ValueRange of_operation(const ir::Expr& expr);

  const ir::Program& program_;
  const Needs& needs_;
  ExprSet bounded_;
  std::map<ir::Symbol, ValueRange> sizes_;
  std::map<ir::Symbol, ValueRange> indices_;
  std::map<ir::Symbol, ir::Expr> small_definitions_;
  std::map<ir::Symbol, const Evaluation*> searches_;
  ExprMap<ValueRange> known_;
  ExprMap<bool> uniform_;
};

/// Whether `expr` is an `argmax` or an `argmin`.
bool is_position_of_best(const ir::Expr& expr);

}  // namespace weft::frontend
