#include "codegen/llvm/lane_mask.h"

#include <optional>

#include "codegen/llvm/arithmetic.h"

namespace weft::codegen {
namespace {

using ir::Expr;
using ir::Op;

constexpr int64_t largest_step = 1 << 16;
constexpr int64_t past_every_lane = 1 << 30;

bool is_small(const std::optional<int64_t>& value) {
  return value && *value >= -largest_step && *value <= largest_step;
}

/// A ramp whose lanes are true integers, or (for InRange) fail the test if they wrap.
bool is_short_ramp(const Expr& expr, Op test) {
  return expr.op() == Op::Ramp && expr.type().is_signed() && expr.type().bits() == 64 &&
         is_small(ir::as_integer(expr.arg(1))) &&
         (expr.type().is_index() || test == Op::InRange || is_small(ir::as_integer(expr.arg(0))));
}

/// Clamped to a value that fits 32 bits and compares the same way with every lane's offset.
Value narrow_splat(Builder& builder, Value value, int lanes) {
  value = builder.call_intrinsic("llvm.smin", {value, builder.i64(past_every_lane)});
  value = builder.call_intrinsic("llvm.smax", {value, builder.i64(-past_every_lane)});
  return builder.splat(builder.resize(value, builder.integer_type(32), true), lanes);
}

}  // namespace

Value emit_lane_mask(Builder& builder, const Expr& expr,
                     const std::function<Value(const Expr&)>& emit) {
  const Op op = expr.op();
  if (!ir::is_comparison(op) && op != Op::InRange) {
    return nullptr;
  }
  const bool ramp_is_first = op == Op::InRange || expr.arg(0).op() == Op::Ramp;
  const Expr& ramp = expr.arg(ramp_is_first ? 0 : 1);
  const Expr& bound = expr.arg(ramp_is_first ? 1 : 0);
  if (!is_short_ramp(ramp, op) || bound.op() != Op::Broadcast) {
    return nullptr;
  }
  const ir::Type narrow{ir::Scalar::I32, ramp.type().lanes};
  Value base = emit(ramp.arg(0));
  Value end = emit(bound.arg(0));
  const int64_t step = ramp.arg(1)->integer;
  Value offsets = builder.multiples(narrow, step);
  if (op == Op::InRange) {
    // The subtraction wraps only for a base so low that the first test fails.
    Value above_zero = builder.compare(LLVMIntSGE, narrow_splat(builder, base, narrow.lanes),
                                       builder.multiples(narrow, -step));
    Value room = narrow_splat(builder, builder.subtract(end, base), narrow.lanes);
    return builder.binary(LLVMAnd, above_zero, builder.compare(LLVMIntSLT, offsets, room));
  }
  Value limit =
      narrow_splat(builder, builder.call_intrinsic("llvm.ssub.sat", {end, base}), narrow.lanes);
  return ramp_is_first ? emit_arithmetic(builder, op, narrow, {offsets, limit})
                       : emit_arithmetic(builder, op, narrow, {limit, offsets});
}

}  // namespace weft::codegen
