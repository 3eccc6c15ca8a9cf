// Expressions written as formulas. Nothing here simplifies or reassociates.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <utility>

#include "ir/expr.h"

namespace weft::codegen::math {

/// An expression, or a literal that takes the type and the lanes of the other operands.
class Term {
 public:
  // NOLINTBEGIN(google-explicit-constructor): formulas mix expressions and literals.
  Term(ir::Expr expr) : expr_(std::move(expr)) {}
  Term(double literal) : expr_(ir::real_constant(ir::Scalar::F64, literal)), is_literal_(true) {}
  Term(std::integral auto literal)
      : expr_(ir::constant(ir::Scalar::I64, static_cast<int64_t>(literal))), is_literal_(true) {}
  // NOLINTEND(google-explicit-constructor)

  const ir::Expr& expr() const { return expr_; }
  ir::Type type() const { return expr_.type(); }
  bool is_literal() const { return is_literal_; }

  /// A literal as a constant of `type`; any other term as it is.
  ir::Expr as(ir::Type type) const;

 private:
  ir::Expr expr_;
  bool is_literal_ = false;
};

Term apply(ir::Op op, std::initializer_list<Term> operands);

Term operator+(const Term& a, const Term& b);
Term operator-(const Term& a, const Term& b);
Term operator*(const Term& a, const Term& b);
Term operator/(const Term& a, const Term& b);
Term operator-(const Term& a);
Term operator&(const Term& a, const Term& b);
Term operator|(const Term& a, const Term& b);
Term operator^(const Term& a, const Term& b);
Term operator<<(const Term& a, const Term& b);
Term operator>>(const Term& a, const Term& b);
Term operator<(const Term& a, const Term& b);
Term operator<=(const Term& a, const Term& b);
Term operator>(const Term& a, const Term& b);
Term operator>=(const Term& a, const Term& b);
Term equal(const Term& a, const Term& b);
Term unequal(const Term& a, const Term& b);

Term min(const Term& a, const Term& b);
Term max(const Term& a, const Term& b);
Term abs(const Term& a);
Term floor(const Term& a);
/// `a * b + c`. Formulas must hold whether or not the target fuses it.
Term fma(const Term& a, const Term& b, const Term& c);
Term select(const Term& condition, const Term& then, const Term& otherwise);
/// One side for all the lanes. The other is not evaluated.
Term if_any_lane(const Term& condition, const Term& then, const Term& otherwise);
/// Like `select`, but `rare` is evaluated only if some lane needs it.
Term select_rarely(const Term& condition, const Term& rare, const Term& usual);
Term convert(ir::Scalar scalar, const Term& a);
Term reinterpret(ir::Scalar scalar, const Term& a);

/// An f32 or f64 as the signed integer with the same bits, and back.
Term bits_of(const Term& real);
Term from_bits(const Term& bits);
/// `value`, negated where `sign` has its sign bit set.
Term flip_sign(const Term& value, const Term& sign);

/// Horner's rule; the constant term comes first.
Term polynomial(const Term& x, std::span<const double> coefficients);

}  // namespace weft::codegen::math
