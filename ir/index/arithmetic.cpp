#include "ir/index/arithmetic.h"

#include "ir/index/polynomial.h"

namespace weft::ir {

Expr index_constant(int64_t value) {
  return constant(Scalar::Index, value);
}

Expr index_var(const Symbol& symbol) {
  return Expr({.op = Op::Var, .type = Scalar::Index, .symbol = symbol});
}

Expr operator+(const Expr& a, const Expr& b) {
  return (Polynomial(a) + Polynomial(b)).to_expr();
}
Expr operator-(const Expr& a, const Expr& b) {
  return (Polynomial(a) - Polynomial(b)).to_expr();
}
Expr operator*(const Expr& a, const Expr& b) {
  return Polynomial(make(Op::Mul, {a, b})).to_expr();
}
Expr operator+(const Expr& a, int64_t b) {
  return (Polynomial(a) + b).to_expr();
}
Expr operator-(const Expr& a, int64_t b) {
  return (Polynomial(a) - b).to_expr();
}
Expr operator*(const Expr& a, int64_t b) {
  return (Polynomial(a) * b).to_expr();
}

Expr minimum(const Expr& a, const Expr& b) {
  return a == b ? a : make(Op::Min, {a, b});
}
Expr maximum(const Expr& a, const Expr& b) {
  return a == b ? a : make(Op::Max, {a, b});
}

Expr floor_divide(const Expr& a, int64_t divisor) {
  if (const auto value = as_integer(a)) {
    return index_constant(floor_divide(*value, divisor));
  }
  return divisor == 1 ? a : make(Op::FloorDiv, {a, index_constant(divisor)});
}

Expr ceil_divide(const Expr& a, int64_t divisor) {
  return floor_divide(a + (divisor - 1), divisor);
}

Expr less(const Expr& a, const Expr& b) {
  return make(Op::Less, {a, b});
}
Expr less_equal(const Expr& a, const Expr& b) {
  return make(Op::LessEqual, {a, b});
}

Expr both(const Expr& a, const Expr& b) {
  if (as_integer(a) == 1 || as_integer(b) == 0) {
    return b;
  }
  return as_integer(b) == 1 || as_integer(a) == 0 || a == b ? a : make(Op::And, {a, b});
}

Expr either(const Expr& a, const Expr& b) {
  if (as_integer(a) == 0 || as_integer(b) == 1) {
    return b;
  }
  return as_integer(b) == 0 || as_integer(a) == 1 || a == b ? a : make(Op::Or, {a, b});
}

Expr negation(const Expr& condition) {
  if (const auto value = as_integer(condition)) {
    return boolean(*value == 0);
  }
  return condition.op() == Op::Not ? condition.arg(0) : make(Op::Not, {condition});
}

}  // namespace weft::ir
