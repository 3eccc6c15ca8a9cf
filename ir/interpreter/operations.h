// What each operator, function and reducer of the language does to scalars.
#pragma once

#include "ir/expr.h"
#include "ir/interpreter/value.h"

namespace weft::ir::interpreter {

/// An operation that needs all its operands, other than a cast. `type` is that of `a`, and a
/// unary operation ignores `b`.
Value apply(Op op, Type type, Value a, Value b = 0);

/// A reduction in progress, over values of one type taken in order.
class Accumulator {
 public:
  Accumulator(Reducer reducer, Type type);

  /// `position` is what `argmax` or `argmin` gives if this value is the first best.
  void add(Value value, int64_t position);
  Value result() const;

 private:
  bool seeks_position() const { return combine_ == Op::Greater || combine_ == Op::Less; }

  Op combine_;
  Type type_;
  Type partial_type_;
  Value partial_;
  bool is_empty_ = true;
  int64_t best_position_ = -1;
};

}  // namespace weft::ir::interpreter
