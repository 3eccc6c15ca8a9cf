// Weak typing: how literals, sizes and indices take the type of what they meet.
#pragma once

#include <optional>
#include <string>

#include "ir/expr.h"

namespace weft::frontend {

/// Holds every i64, u64 and f64 exactly.
using Number = long double;

/// The least and the greatest finite literal that a weak value can be as it stands.
struct LiteralRange {
  Number least = 0;
  Number greatest = 0;
};

/// An expression whose type may still be open. While it is weak, it is an I64 or an F64.
struct Value {
  ir::Expr expr;
  bool is_weak = false;
  bool is_from_size = false;  // A weak integer that a size or an index went into.
  std::optional<LiteralRange> literals;

  ir::Type type() const { return expr.type(); }
  bool is_literal() const { return is_weak && expr.op() == ir::Op::Constant; }
};

/// An integer literal past the range of i64 keeps its low bits, and its value in `literals`.
Value integer_literal(Number number);
Value real_literal(double number);

/// The exact value of a literal.
Number number_of(const Value& literal);

/// The constant of `type` that a cast of `number` gives. For an integer type, `number` is whole.
ir::Expr cast_number(ir::Type type, Number number);

LiteralRange range_of(ir::Type integer);

bool fits(Number number, ir::Type type);

/// An explicit cast, which takes anything.
ir::Expr cast_value(const Value& value, ir::Type type);

/// Gives a weak value the type of the thing that it meets, or says why it cannot have it.
ir::Expr adopt(const Value& weak, ir::Type type, const ir::Location& location);

/// `value` as a `type`, without a cast. `subject` names what has that type, such as "`y`".
ir::Expr convert(const Value& value, ir::Type type, const std::string& subject,
                 const ir::Location& location);

/// "`x[i]` is f32", or "`N` is an integer" for a weak value.
std::string describe_type(const Value& value);

}  // namespace weft::frontend
