#include "codegen/math/term.h"

#include <vector>

namespace weft::codegen::math {

using ir::Expr;
using ir::Op;
using ir::Scalar;

Expr Term::as(ir::Type type) const {
  if (!is_literal_) {
    return expr_;
  }
  return expr_.type().is_float() ? ir::real_constant(type, expr_->real)
                                 : ir::constant(type, expr_->integer);
}

Term apply(Op op, std::initializer_list<Term> operands) {
  ir::Type type = operands.begin()->type();
  for (const Term& operand : operands) {
    if (!operand.is_literal()) {
      type = operand.type();
    }
  }
  std::vector<Expr> args;
  for (const Term& operand : operands) {
    args.push_back(operand.as(type));
  }
  return ir::make(op, std::move(args));
}

Term operator+(const Term& a, const Term& b) {
  return apply(Op::Add, {a, b});
}
Term operator-(const Term& a, const Term& b) {
  return apply(Op::Sub, {a, b});
}
Term operator*(const Term& a, const Term& b) {
  return apply(Op::Mul, {a, b});
}
Term operator/(const Term& a, const Term& b) {
  return apply(Op::Div, {a, b});
}
Term operator&(const Term& a, const Term& b) {
  return apply(Op::BitAnd, {a, b});
}
Term operator|(const Term& a, const Term& b) {
  return apply(Op::BitOr, {a, b});
}
Term operator^(const Term& a, const Term& b) {
  return apply(Op::BitXor, {a, b});
}
Term operator<<(const Term& a, const Term& b) {
  return apply(Op::ShiftLeft, {a, b});
}
Term operator>>(const Term& a, const Term& b) {
  return apply(Op::ShiftRight, {a, b});
}
Term operator<(const Term& a, const Term& b) {
  return apply(Op::Less, {a, b});
}
Term operator<=(const Term& a, const Term& b) {
  return apply(Op::LessEqual, {a, b});
}
Term operator>(const Term& a, const Term& b) {
  return apply(Op::Greater, {a, b});
}
Term operator>=(const Term& a, const Term& b) {
  return apply(Op::GreaterEqual, {a, b});
}
Term equal(const Term& a, const Term& b) {
  return apply(Op::Equal, {a, b});
}
Term unequal(const Term& a, const Term& b) {
  return apply(Op::NotEqual, {a, b});
}
Term min(const Term& a, const Term& b) {
  return apply(Op::Min, {a, b});
}
Term max(const Term& a, const Term& b) {
  return apply(Op::Max, {a, b});
}
Term operator-(const Term& a) {
  return apply(Op::Neg, {a});
}
Term abs(const Term& a) {
  return apply(Op::Abs, {a});
}
Term floor(const Term& a) {
  return apply(Op::Floor, {a});
}
Term fma(const Term& a, const Term& b, const Term& c) {
  return apply(Op::Fma, {a, b, c});
}

Term select(const Term& condition, const Term& then, const Term& otherwise) {
  const ir::Type type =
      (then.is_literal() ? otherwise : then).type().with_lanes(condition.type().lanes);
  return ir::make(Op::Select, {condition.expr(), then.as(type), otherwise.as(type)});
}

Term if_any_lane(const Term& condition, const Term& then, const Term& otherwise) {
  const bool is_vector = condition.type().is_vector();
  return apply(Op::If, {is_vector ? ir::vector_reduce(Op::BitOr, condition.expr()) : condition,
                        then, otherwise});
}

Term select_rarely(const Term& condition, const Term& rare, const Term& usual) {
  const bool is_vector = condition.type().is_vector();
  return if_any_lane(condition, is_vector ? select(condition, rare, usual) : rare, usual);
}

Term convert(Scalar scalar, const Term& a) {
  return ir::cast(scalar, a.expr());
}

Term reinterpret(Scalar scalar, const Term& a) {
  return ir::bitcast(scalar, a.expr());
}

Term bits_of(const Term& real) {
  return reinterpret(real.type().bits() == 32 ? Scalar::I32 : Scalar::I64, real);
}

Term from_bits(const Term& bits) {
  return reinterpret(bits.type().bits() == 32 ? Scalar::F32 : Scalar::F64, bits);
}

Term flip_sign(const Term& value, const Term& sign) {
  const uint64_t sign_bit = uint64_t{1} << (value.type().bits() - 1);
  return from_bits(bits_of(value) ^ (bits_of(sign) & sign_bit));
}

Term polynomial(const Term& x, std::span<const double> coefficients) {
  Term sum = coefficients.back();
  for (size_t power = coefficients.size() - 1; power-- > 0;) {
    sum = fma(sum, x, coefficients[power]);
  }
  return sum;
}

}  // namespace weft::codegen::math
