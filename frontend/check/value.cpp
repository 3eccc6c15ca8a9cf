#include "frontend/check/value.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>

#include "frontend/check/describe.h"

namespace weft::frontend {
namespace {

using ir::Scalar;

static_assert(std::numeric_limits<Number>::digits >= 64);

struct FloatFormat {
  int digits;
  int max_exponent;
};

FloatFormat format_of(ir::Type type) {
  switch (type.scalar) {
    case Scalar::F16:
      return {11, 15};
    case Scalar::BF16:
      return {8, 127};
    case Scalar::F32:
      return {24, 127};
    default:
      return {53, 1023};
  }
}

/// Rounds once, to nearest and ties to even.
double round_to(ir::Type type, Number number) {
  if (number == 0 || !std::isfinite(number)) {
    return static_cast<double>(number);
  }
  const auto [digits, max_exponent] = format_of(type);
  const int last_place = std::max(std::ilogb(number), 1 - max_exponent) - (digits - 1);
  const Number rounded = std::ldexp(std::nearbyint(std::ldexp(number, -last_place)), last_place);
  if (rounded != 0 && std::ilogb(rounded) > max_exponent) {
    return number < 0 ? -HUGE_VAL : HUGE_VAL;
  }
  return static_cast<double>(rounded);
}

std::string show(Number number, bool is_real) {
  return is_real ? fmt::format("{}", static_cast<double>(number)) : fmt::format("{:.0f}", number);
}

[[noreturn]] void refuse_literal(Number number, bool is_real, ir::Type type,
                                 const ir::Location& location) {
  std::string message =
      fmt::format("the literal {} does not fit {}", show(number, is_real), to_string(type));
  if (!type.is_float()) {
    const auto [least, greatest] = range_of(type);
    message += fmt::format(", which holds {} to {}", show(least, false), show(greatest, false));
  }
  throw ir::Error(location, message, "compute in a type that holds it, by casting what it meets");
}

/// Casts the branches of a choice rather than its result, so that literals stay constants.
ir::Expr cast_branches(const ir::Expr& expr, ir::Type type,
                       std::unordered_map<const ir::ExprNode*, ir::Expr>& done) {
  if (const auto integer = ir::as_integer(expr)) {
    return cast_number(type, static_cast<Number>(*integer));
  }
  if (expr.op() == ir::Op::Constant && type.is_float()) {
    return cast_number(type, expr->real);
  }
  if (expr.op() != ir::Op::If) {
    return ir::cast(type.scalar, expr);
  }
  ir::Expr& result = done[expr.get()];
  if (!result) {
    result = ir::make(ir::Op::If, {expr.arg(0), cast_branches(expr.arg(1), type, done),
                                   cast_branches(expr.arg(2), type, done)});
  }
  return result;
}

}  // namespace

Value integer_literal(Number number) {
  return {cast_number(Scalar::I64, number), true, false, LiteralRange{number, number}};
}

Value real_literal(double number) {
  Value literal{ir::real_constant(Scalar::F64, number), true};
  if (std::isfinite(number)) {
    literal.literals = {number, number};
  }
  return literal;
}

Number number_of(const Value& literal) {
  if (literal.type().is_float()) {
    return literal.expr->real;
  }
  const bool past_i64 = literal.literals && !fits(literal.literals->least, Scalar::I64);
  return past_i64 ? literal.literals->least : static_cast<Number>(literal.expr->integer);
}

ir::Expr cast_number(ir::Type type, Number number) {
  if (type.is_float()) {
    return ir::real_constant(type, round_to(type, number));
  }
  const auto magnitude = static_cast<uint64_t>(std::fabs(number));
  return ir::constant(type, static_cast<int64_t>(number < 0 ? 0 - magnitude : magnitude));
}

LiteralRange range_of(ir::Type integer) {
  if (integer.is_bool()) {
    return {0, 1};
  }
  const Number count = std::ldexp(Number{1}, integer.bits());
  return integer.is_signed() ? LiteralRange{-count / 2, count / 2 - 1} : LiteralRange{0, count - 1};
}

bool fits(Number number, ir::Type type) {
  if (type.is_float()) {
    return std::isfinite(round_to(type, number));
  }
  const auto [least, greatest] = range_of(type);
  return least <= number && number <= greatest;
}

ir::Expr cast_value(const Value& value, ir::Type type) {
  if (!value.is_weak || value.type() == type) {
    return ir::cast(type.scalar, value.expr);
  }
  if (value.is_literal() && value.type().is_integer()) {
    return cast_number(type, number_of(value));
  }
  std::unordered_map<const ir::ExprNode*, ir::Expr> done;
  return cast_branches(value.expr, type, done);
}

ir::Expr adopt(const Value& weak, ir::Type type, const ir::Location& location) {
  const bool is_real = weak.type().is_float();
  if (type.is_bool() && (is_real || !weak.is_literal())) {
    throw ir::Error(location, fmt::format("{}, but a bool is needed here", describe_type(weak)),
                    "compare it, as in `e != 0`");
  }
  if (is_real && !type.is_float()) {
    throw ir::Error(
        location,
        fmt::format("{}, and cannot become the integer type {}", describe_type(weak),
                    to_string(type)),
        fmt::format("compute in a float type, divide with `//`, or truncate with `{}(...)`",
                    to_string(type)));
  }
  if (weak.literals) {
    // Away from a literal only the i64's bits are left, which an integer type can still use.
    const bool through_i64 = !is_real && type.is_float() && !weak.is_literal();
    for (const Number number : {weak.literals->least, weak.literals->greatest}) {
      if (through_i64 && !fits(number, Scalar::I64)) {
        refuse_literal(number, is_real, Scalar::I64, location);
      }
      if (!fits(number, type)) {
        refuse_literal(number, is_real, type, location);
      }
    }
  }
  return cast_value(weak, type);
}

ir::Expr convert(const Value& value, ir::Type type, const std::string& subject,
                 const ir::Location& location) {
  if (value.is_weak) {
    return adopt(value, type, location);
  }
  if (value.type() != type) {
    throw ir::Error(location,
                    fmt::format("{} is {}, but {}", subject, to_string(type), describe_type(value)),
                    fmt::format("cast the value with `{}(...)`", to_string(type)));
  }
  return value.expr;
}

std::string describe_type(const Value& value) {
  const std::string weak_kind = value.type().is_float() ? "a fraction" : "an integer";
  return describe(value.expr) + " is " + (value.is_weak ? weak_kind : to_string(value.type()));
}

}  // namespace weft::frontend
