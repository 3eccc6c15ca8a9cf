#include "codegen/llvm/arithmetic.h"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "codegen/llvm/division.h"
#include "codegen/llvm/target_features.h"

namespace weft::codegen {
namespace {

using ir::Op;

[[noreturn]] void unsupported(Op op, ir::Type type) {
  ir::internal_error(
      fmt::format("the back end has no `{}` of {}", ir::spelling(op), ir::to_string(type)));
}

Value comparison(Builder& builder, Op op, ir::Type type, Value a, Value b) {
  struct Predicates {
    LLVMRealPredicate real;
    LLVMIntPredicate with_sign;
    LLVMIntPredicate without_sign;
  };
  // In the order of Op.
  static constexpr std::array<Predicates, 6> table{{{LLVMRealOEQ, LLVMIntEQ, LLVMIntEQ},
                                                    {LLVMRealUNE, LLVMIntNE, LLVMIntNE},
                                                    {LLVMRealOLT, LLVMIntSLT, LLVMIntULT},
                                                    {LLVMRealOLE, LLVMIntSLE, LLVMIntULE},
                                                    {LLVMRealOGT, LLVMIntSGT, LLVMIntUGT},
                                                    {LLVMRealOGE, LLVMIntSGE, LLVMIntUGE}}};
  const Predicates& row = table[static_cast<size_t>(op) - static_cast<size_t>(Op::Equal)];
  if (type.is_float()) {
    return builder.compare(row.real, a, b);
  }
  return builder.compare(type.is_signed() ? row.with_sign : row.without_sign, a, b);
}

bool is_never_nan(Builder& builder, Value value) {
  return LLVMIsASIToFPInst(value) != nullptr || LLVMIsAUIToFPInst(value) != nullptr ||
         (LLVMIsConstant(value) != 0 &&
          LLVMIsNull(builder.compare(LLVMRealUNO, value, value)) != 0);
}

Value float_extremum(Builder& builder, Op op, ir::Type type, Value a, Value b) {
  if (!is_x86(builder.target())) {
    return builder.call_intrinsic(op == Op::Min ? "llvm.minimum" : "llvm.maximum", {a, b});
  }
  if (is_never_nan(builder, a)) {
    std::swap(a, b);
  }
  // One instruction, which passes on a NaN in `a` but not one in `b`.
  Value best =
      builder.select(builder.compare(op == Op::Min ? LLVMRealOLT : LLVMRealOGT, b, a), b, a);
  if (is_never_nan(builder, b)) {
    return best;
  }
  // All ones are a NaN. In a reduction `a` is the accumulator, so this test is off its path.
  LLVMTypeRef bits = shaped_like(a, builder.integer_type(type.bits()));
  Value ones = builder.convert(LLVMSExt, builder.compare(LLVMRealUNO, b, b), bits);
  Value merged = builder.binary(LLVMOr, builder.convert(LLVMBitCast, best, bits), ones);
  return builder.convert(LLVMBitCast, merged, LLVMTypeOf(a));
}

Value float_arithmetic(Builder& builder, Op op, ir::Type type, const std::vector<Value>& args) {
  switch (op) {
    case Op::Add:
      return builder.binary(LLVMFAdd, args[0], args[1]);
    case Op::Sub:
      return builder.binary(LLVMFSub, args[0], args[1]);
    case Op::Mul:
      return builder.binary(LLVMFMul, args[0], args[1]);
    case Op::Div:
      return builder.binary(LLVMFDiv, args[0], args[1]);
    case Op::Min:
    case Op::Max:
      return float_extremum(builder, op, type, args[0], args[1]);
    case Op::Neg:
      return LLVMBuildFNeg(builder.get(), args[0], "");
    case Op::Abs:
      return builder.call_intrinsic("llvm.fabs", args);
    case Op::Sqrt:
      return builder.call_intrinsic("llvm.sqrt", args);
    case Op::Floor:
      return builder.call_intrinsic("llvm.floor", args);
    case Op::Ceil:
      return builder.call_intrinsic("llvm.ceil", args);
    case Op::Round:
      return builder.call_intrinsic("llvm.roundeven", args);
    case Op::Fma:
      return builder.call_intrinsic("llvm.fmuladd", args);
    default:
      unsupported(op, type);
  }
}

Value shift(Builder& builder, Op op, ir::Type type, Value value, Value count) {
  count = builder.splat(count, type.lanes / lanes_of(count));
  // Seen as unsigned, a negative count is too large.
  Value fits = builder.compare(LLVMIntULT, count, builder.integer_like(count, type.bits()));
  Value amount = builder.resize(count, LLVMTypeOf(value), false);
  if (op == Op::ShiftRight && type.is_signed()) {
    Value most = builder.integer_like(value, type.bits() - 1);
    return builder.binary(LLVMAShr, value, builder.select(fits, amount, most));
  }
  Value shifted = builder.binary(op == Op::ShiftLeft ? LLVMShl : LLVMLShr, value, amount);
  return builder.select(fits, shifted, builder.integer_like(value, 0));
}

Value integer_arithmetic(Builder& builder, Op op, ir::Type type, const std::vector<Value>& args) {
  switch (op) {
    case Op::Add:
      return builder.add(args[0], args[1]);
    case Op::Sub:
      return builder.subtract(args[0], args[1]);
    case Op::Mul:
      return builder.multiply(args[0], args[1]);
    case Op::Fma:
      return builder.add(builder.multiply(args[0], args[1]), args[2]);
    case Op::FloorDiv:
      return floor_divide(builder, type, args[0], args[1]).quotient;
    case Op::Mod:
      return floor_divide(builder, type, args[0], args[1]).remainder;
    case Op::Min:
      return builder.call_intrinsic(type.is_signed() ? "llvm.smin" : "llvm.umin", args);
    case Op::Max:
      return builder.call_intrinsic(type.is_signed() ? "llvm.smax" : "llvm.umax", args);
    case Op::Neg:
      return LLVMBuildNeg(builder.get(), args[0], "");
    case Op::Abs:
      return type.is_signed() ? builder.call_intrinsic(
                                    "llvm.abs", {args[0], LLVMConstNull(builder.integer_type(1))})
                              : args[0];
    case Op::BitAnd:
      return builder.binary(LLVMAnd, args[0], args[1]);
    case Op::BitOr:
      return builder.binary(LLVMOr, args[0], args[1]);
    case Op::BitXor:
      return builder.binary(LLVMXor, args[0], args[1]);
    case Op::BitNot:
    case Op::Not:
      return LLVMBuildNot(builder.get(), args[0], "");
    case Op::ShiftLeft:
    case Op::ShiftRight:
      return shift(builder, op, type, args[0], args[1]);
    case Op::InRange:
      return builder.compare(LLVMIntULT, args[0], args[1]);
    case Op::Floor:
    case Op::Ceil:
    case Op::Round:
      return args[0];
    default:
      unsupported(op, type);
  }
}

}  // namespace

Value emit_arithmetic(Builder& builder, Op op, ir::Type type, const std::vector<Value>& args) {
  if (ir::is_comparison(op)) {
    return comparison(builder, op, type, args[0], args[1]);
  }
  return type.is_float() ? float_arithmetic(builder, op, type, args)
                         : integer_arithmetic(builder, op, type, args);
}

}  // namespace weft::codegen
