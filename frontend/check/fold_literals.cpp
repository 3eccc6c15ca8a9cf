#include "frontend/check/fold_literals.h"

#include <algorithm>
#include <cmath>
#include "ir/interpreter/operations.h"

namespace weft::frontend {
namespace {

using ir::Op;
using Wide = __int128;

/// The exact result, which may not fit 64 bits.
std::optional<Wide> fold_integers(Op op, int64_t a, int64_t b) {
  const Wide wide = a;
  switch (op) {
    case Op::Add:
      return wide + b;
    case Op::Sub:
      return wide - b;
    case Op::Mul:
      return wide * b;
    case Op::Neg:
      return -wide;
    case Op::Abs:
      return a < 0 ? -wide : wide;
    case Op::ShiftLeft:
      return b < 0 || b >= 64 ? 0 : wide << b;
    case Op::FloorDiv:
      return b == -1 ? -wide : ir::interpreter::apply(op, ir::Scalar::I64, a, b);
    case Op::Mod:
    case Op::Min:
    case Op::Max:
    case Op::BitAnd:
    case Op::BitOr:
    case Op::BitXor:
    case Op::BitNot:
    case Op::ShiftRight:
      return ir::interpreter::apply(op, ir::Scalar::I64, a, b);
    default:
      return std::nullopt;
  }
}

std::optional<double> fold_reals(Op op, double a, double b) {
  const bool unordered = std::isunordered(a, b);
  switch (op) {
    case Op::Add:
      return a + b;
    case Op::Sub:
      return a - b;
    case Op::Mul:
      return a * b;
    case Op::Div:
      return a / b;
    case Op::Min:
      return unordered ? a + b : std::min(a, b);
    case Op::Max:
      return unordered ? a + b : std::max(a, b);
    case Op::Neg:
      return -a;
    case Op::Abs:
      return std::fabs(a);
    case Op::Sqrt:
      return std::sqrt(a);
    case Op::Rsqrt:
      return 1 / std::sqrt(a);
    case Op::Exp:
      return std::exp(a);
    case Op::Log:
      return std::log(a);
    case Op::Pow:
      return std::pow(a, b);
    case Op::Sin:
      return std::sin(a);
    case Op::Cos:
      return std::cos(a);
    case Op::Floor:
      return std::floor(a);
    case Op::Ceil:
      return std::ceil(a);
    case Op::Round:
      return std::nearbyint(a);
    default:
      return std::nullopt;
  }
}

}  // namespace

std::optional<Value> fold_literals(Op op, const std::vector<ir::Expr>& constants) {
  const ir::Expr& first = constants.front();
  const ir::Expr& last = constants.back();
  if (first.type().is_float()) {
    const auto real = fold_reals(op, first->real, last->real);
    return real ? std::optional(real_literal(*real)) : std::nullopt;
  }
  const auto exact = fold_integers(op, first->integer, last->integer);
  if (!exact) {
    return std::nullopt;
  }
  const auto wrapped = static_cast<int64_t>(*exact);
  Value literal = integer_literal(static_cast<Number>(wrapped));
  // `~15` and `1 << 63` are patterns of bits, which suit an unsigned type although negative.
  if (op == Op::BitNot) {
    literal.literals = integer_literal(static_cast<Number>(first->integer)).literals;
  } else if (wrapped != *exact) {
    literal.literals.reset();
  }
  return literal;
}

}  // namespace weft::frontend
