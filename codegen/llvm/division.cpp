#include "codegen/llvm/division.h"

#include <bit>

namespace weft::codegen {
namespace {

Division with_remainder(Builder& builder, Value dividend, Value divisor, Value quotient) {
  return {quotient, builder.subtract(dividend, builder.multiply(quotient, divisor))};
}

Division by_positive_constant(Builder& builder, ir::Type type, Value dividend, int64_t constant) {
  Value divisor = builder.integer_like(dividend, constant);
  if (const auto magnitude = static_cast<uint64_t>(constant); std::has_single_bit(magnitude)) {
    Value count = builder.integer_like(dividend, std::countr_zero(magnitude));
    return {builder.binary(type.is_signed() ? LLVMAShr : LLVMLShr, dividend, count),
            builder.binary(LLVMAnd, dividend, builder.integer_like(dividend, constant - 1))};
  }
  // For a negative `a`, `a // b` is `~(~a // b)`.
  Value sign = builder.integer_like(dividend, 0);
  if (type.is_signed()) {
    sign = builder.binary(LLVMAShr, dividend, builder.integer_like(dividend, type.bits() - 1));
  }
  Value quotient = builder.binary(LLVMUDiv, builder.binary(LLVMXor, dividend, sign), divisor);
  return with_remainder(builder, dividend, divisor, builder.binary(LLVMXor, quotient, sign));
}

/// No target divides vectors of integers, but a float with bits to spare floors to the same.
Value quotient_by_floats(Builder& builder, ir::Type type, Value dividend, Value divisor) {
  LLVMTypeRef real =
      builder.type({type.bits() <= 16 ? ir::Scalar::F32 : ir::Scalar::F64, type.lanes});
  const LLVMOpcode widen = type.is_signed() ? LLVMSIToFP : LLVMUIToFP;
  Value exact = builder.binary(LLVMFDiv, builder.convert(widen, dividend, real),
                               builder.convert(widen, divisor, real));
  return builder.convert(type.is_signed() ? LLVMFPToSI : LLVMFPToUI,
                         builder.call_intrinsic("llvm.floor", {exact}), LLVMTypeOf(dividend));
}

/// The divisor is not 0, nor -1 if signed.
Division by_safe_divisor(Builder& builder, ir::Type type, Value dividend, Value divisor) {
  if (type.is_vector() && type.bits() <= 32) {
    return with_remainder(builder, dividend, divisor,
                          quotient_by_floats(builder, type, dividend, divisor));
  }
  const auto [quotient, remainder] =
      with_remainder(builder, dividend, divisor,
                     builder.binary(type.is_signed() ? LLVMSDiv : LLVMUDiv, dividend, divisor));
  if (!type.is_signed()) {
    return {quotient, remainder};
  }
  Value zero = builder.integer_like(dividend, 0);
  Value signs_differ =
      builder.compare(LLVMIntSLT, builder.binary(LLVMXor, remainder, divisor), zero);
  Value rounded_up = builder.binary(LLVMAnd, builder.is_nonzero(remainder), signs_differ);
  return {builder.add(quotient, builder.convert(LLVMSExt, rounded_up, LLVMTypeOf(quotient))),
          builder.add(remainder, builder.select(rounded_up, divisor, zero))};
}

}  // namespace

Division floor_divide(Builder& builder, ir::Type type, Value dividend, Value divisor) {
  if (const int64_t constant = builder.constant_of(divisor).value_or(0); constant > 0) {
    return by_positive_constant(builder, type, dividend, constant);
  }
  divisor = builder.freeze(divisor);
  // Dividing by 0 or -1 is dividing by 1, which leaves no remainder, and then multiplying.
  Value one = builder.integer_like(divisor, 1);
  Value is_special = type.is_signed() ? builder.compare(LLVMIntULE, builder.add(divisor, one), one)
                                      : builder.is_zero(divisor);
  const auto [quotient, remainder] =
      by_safe_divisor(builder, type, dividend, builder.select(is_special, one, divisor));
  return {builder.select(is_special, builder.multiply(dividend, divisor), quotient), remainder};
}

}  // namespace weft::codegen
