#include "schedule/tensor_cores.h"

#include "schedule/reduction_stages.h"

namespace weft::schedule {

using namespace ir;

std::optional<MatrixOperands> matrix_operands(const Expr& term) {
  const auto narrow = [](const Expr& value) {
    return value.op() == Op::Cast && value.type().bytes() == 4 ? value.arg(0) : value;
  };
  // A product of halves is widened for its sum. Leaving out its rounding fuses the two.
  const Expr product = term.type() == Scalar::F32 ? narrow(term) : term;
  if (product.op() != Op::Mul) {
    return std::nullopt;
  }
  const MatrixOperands operands{narrow(product.arg(0)), narrow(product.arg(1))};
  const Type a = operands.first.type();
  const Type b = operands.second.type();
  const auto is_byte = [](Type type) { return type.is_integer() && type.bytes() == 1; };
  const bool are_halves = term.type() == Scalar::F32 && a == b && a.is_float() && a.bytes() == 2;
  const bool are_bytes = term.type() == Scalar::I32 && is_byte(a) && is_byte(b);
  return are_halves || are_bytes ? std::optional(operands) : std::nullopt;
}

std::optional<MatrixOperands> matrix_operands(const Stage& stage) {
  if (combining_op(stage) != Op::Add) {
    return std::nullopt;
  }
  return matrix_operands(stage.reduction ? stage.reduction->body : stage.value);
}

}  // namespace weft::schedule
