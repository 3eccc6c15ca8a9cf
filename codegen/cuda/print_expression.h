// Expressions as CUDA C++.
#pragma once

#include <limits>
#include <map>
#include <string>

#include <set>
#include "codegen/cuda/names.h"
#include "ir/expr.h"

namespace weft::codegen::cuda {

/// Inclusive bounds on an Index. A GPU is much quicker at those that fit 32 bits.
struct Range {
  double least = -std::numeric_limits<double>::infinity();
  double greatest = std::numeric_limits<double>::infinity();

  bool fits_int() const;
};

/// Those of C++, from the loosest.
enum class Precedence : uint8_t {
  Choice,
  Or,
  And,
  BitOr,
  BitXor,
  BitAnd,
  Equality,
  Order,
  Shift,
  Sum,
  Product,
  Unary,
  Primary,
};

struct Text {
  std::string code;
  Precedence precedence = Precedence::Primary;
  Range range;
  bool is_int = false;  // An Index whose C++ type is `int`.

  /// With parentheses, if it binds less tightly than `least`.
  std::string as(Precedence least) const { return precedence < least ? "(" + code + ")" : code; }
};

class ExpressionPrinter {
 public:
  ExpressionPrinter(const Names& names, int threads) : names_(names), threads_(threads) {}

  /// The variable is declared as `int` if the range fits.
  void set_range(const ir::Symbol& variable, const Range& range) { ranges_[variable] = range; }

  /// The buffer is declared as a variable, since it has one element.
  void set_scalar(const ir::Symbol& buffer) { scalars_.insert(buffer); }
  std::string element(const ir::Symbol& buffer, const ir::Expr& index) const;

  /// `expr` is a tree, with no arithmetic on halves.
  Text operator()(const ir::Expr& expr) const;

 private:
  Text variable(const ir::Expr& expr) const;
  Text call(const ir::Expr& expr) const;

  const Names& names_;
  int threads_;
  std::map<ir::Symbol, Range> ranges_;
  std::set<ir::Symbol> scalars_;
};

}  // namespace weft::codegen::cuda
