#include <weft/expr.h>

#include "dsl/embedded/errors.h"
#include "dsl/embedded/terms.h"

namespace weft {
namespace {

using detail::locate;
using detail::make_expr;
using detail::Where;
using ir::Op;
using ir::Reducer;
using syntax::Kind;

Expr apply(Op op, std::initializer_list<Operand> operands) {
  return make_expr(
      {.kind = Kind::Operator, .location = locate(operands.begin()->where()), .op = op},
      {operands.begin(), operands.end()});
}

Expr call(const char* function, std::initializer_list<Operand> operands) {
  return make_expr(
      {.kind = Kind::Call, .location = locate(operands.begin()->where()), .text = function},
      {operands.begin(), operands.end()});
}

Expr reduce(Reducer reducer, const Binders& over, const Operand& body) {
  detail::Mentions mentions = body.data().mentions;
  syntax::Node node{.kind = Kind::Reduce,
                    .location = locate(body.where()),
                    .args = {body.data().node},
                    .reducer = reducer,
                    .binders = detail::bind(over, mentions, body.where())};
  return make_expr(std::move(node), {}, std::move(mentions));
}

}  // namespace

Expr::Expr(const Symbol& symbol, Where where)
    : Expr(make_expr({.kind = Kind::Name, .location = locate(where), .text = symbol.name()}, {},
                     detail::mention(symbol))) {}

Expr::Expr(const Element& element, Where /*where*/) : Expr(element.access()) {}

Expr Expr::literal(bool value, Where where) {
  return make_expr(
      {.kind = Kind::Boolean, .location = locate(where), .magnitude = value ? 1U : 0U});
}

Expr Expr::literal(int64_t value, Where where) {
  const auto bits = static_cast<uint64_t>(value);
  return make_expr({.kind = Kind::Integer,
                    .location = locate(where),
                    .magnitude = value < 0 ? -bits : bits,
                    .negative = value < 0});
}

Expr Expr::literal(uint64_t value, Where where) {
  return make_expr({.kind = Kind::Integer, .location = locate(where), .magnitude = value});
}

Expr Expr::literal(double value, Where where) {
  return make_expr({.kind = Kind::Real, .location = locate(where), .real = value});
}

Binder Index::in(const Operand& begin, const Operand& end) const {
  Binder binder(*this, begin.where());
  binder.bounds = {begin, end};
  return binder;
}

Expr Type::operator()(const Operand& value) const {
  return call(name, {value});
}

Expr bitcast(Type type, const Operand& value) {
  return call("bitcast", {Operand(detail::word(type.name, value.where()), value.where()), value});
}

Expr operator+(const Operand& a, const Operand& b) {
  return apply(Op::Add, {a, b});
}

Expr operator-(const Operand& a, const Operand& b) {
  return apply(Op::Sub, {a, b});
}

Expr operator*(const Operand& a, const Operand& b) {
  return apply(Op::Mul, {a, b});
}

Expr operator/(const Operand& a, const Operand& b) {
  return apply(Op::Div, {a, b});
}

Expr floor_div(const Operand& a, const Operand& b) {
  return apply(Op::FloorDiv, {a, b});
}

Expr operator%(const Operand& a, const Operand& b) {
  return apply(Op::Mod, {a, b});
}

Expr operator-(const Operand& a) {
  return apply(Op::Neg, {a});
}

Expr& operator+=(Expr& a, const Operand& b) {
  return a = Operand(a, b.where()) + b;
}

Expr operator&(const Operand& a, const Operand& b) {
  return apply(Op::BitAnd, {a, b});
}

Expr operator|(const Operand& a, const Operand& b) {
  return apply(Op::BitOr, {a, b});
}

Expr operator^(const Operand& a, const Operand& b) {
  return apply(Op::BitXor, {a, b});
}

Expr operator~(const Operand& a) {
  return apply(Op::BitNot, {a});
}

Expr operator<<(const Operand& a, const Operand& b) {
  return apply(Op::ShiftLeft, {a, b});
}

Expr operator>>(const Operand& a, const Operand& b) {
  return apply(Op::ShiftRight, {a, b});
}

Expr operator==(const Operand& a, const Operand& b) {
  return apply(Op::Equal, {a, b});
}

Expr operator!=(const Operand& a, const Operand& b) {
  return apply(Op::NotEqual, {a, b});
}

Expr operator<(const Operand& a, const Operand& b) {
  return apply(Op::Less, {a, b});
}

Expr operator<=(const Operand& a, const Operand& b) {
  return apply(Op::LessEqual, {a, b});
}

Expr operator>(const Operand& a, const Operand& b) {
  return apply(Op::Greater, {a, b});
}

Expr operator>=(const Operand& a, const Operand& b) {
  return apply(Op::GreaterEqual, {a, b});
}

Expr operator&&(const Operand& a, const Operand& b) {
  return apply(Op::And, {a, b});
}

Expr operator||(const Operand& a, const Operand& b) {
  return apply(Op::Or, {a, b});
}

Expr operator!(const Operand& a) {
  return apply(Op::Not, {a});
}

Expr if_then_else(const Operand& condition, const Operand& then, const Operand& otherwise) {
  return apply(Op::If, {condition, then, otherwise});
}

Expr abs(const Operand& x) {
  return call("abs", {x});
}

Expr min(const Operand& a, const Operand& b) {
  return call("min", {a, b});
}

Expr max(const Operand& a, const Operand& b) {
  return call("max", {a, b});
}

Expr clamp(const Operand& x, const Operand& low, const Operand& high) {
  return call("clamp", {x, low, high});
}

Expr stored(const Operand& element) {
  return call("stored", {element});
}

Expr sqrt(const Operand& x) {
  return call("sqrt", {x});
}

Expr rsqrt(const Operand& x) {
  return call("rsqrt", {x});
}

Expr exp(const Operand& x) {
  return call("exp", {x});
}

Expr log(const Operand& x) {
  return call("log", {x});
}

Expr pow(const Operand& base, const Operand& exponent) {
  return call("pow", {base, exponent});
}

Expr sin(const Operand& x) {
  return call("sin", {x});
}

Expr cos(const Operand& x) {
  return call("cos", {x});
}

Expr tanh(const Operand& x) {
  return call("tanh", {x});
}

Expr sigmoid(const Operand& x) {
  return call("sigmoid", {x});
}

Expr erf(const Operand& x) {
  return call("erf", {x});
}

Expr floor(const Operand& x) {
  return call("floor", {x});
}

Expr ceil(const Operand& x) {
  return call("ceil", {x});
}

Expr round(const Operand& x) {
  return call("round", {x});
}

Expr sum(const Binders& over, const Operand& body) {
  return reduce(Reducer::Sum, over, body);
}

Expr prod(const Binders& over, const Operand& body) {
  return reduce(Reducer::Prod, over, body);
}

Expr max_over(const Binders& over, const Operand& body) {
  return reduce(Reducer::Max, over, body);
}

Expr min_over(const Binders& over, const Operand& body) {
  return reduce(Reducer::Min, over, body);
}

Expr any(const Binders& over, const Operand& body) {
  return reduce(Reducer::Any, over, body);
}

Expr all(const Binders& over, const Operand& body) {
  return reduce(Reducer::All, over, body);
}

Expr argmax(const Binders& over, const Operand& body) {
  return reduce(Reducer::ArgMax, over, body);
}

Expr argmin(const Binders& over, const Operand& body) {
  return reduce(Reducer::ArgMin, over, body);
}

Expr until(const Binders& over, const Operand& condition) {
  return reduce(Reducer::Until, over, condition);
}

}  // namespace weft
