#include "codegen/math/half.h"

namespace weft::codegen::math {
namespace {

using ir::Scalar;

constexpr int f16_spare_bits = 13;
constexpr int f16_rebias = (127 - 15) << 23;
constexpr int f16_infinity = 0x7c00;
constexpr int f32_infinity = 0x7f800000;

/// Drops the low `count` bits, rounding to nearest with ties to even.
Term shift_rounding(const Term& bits, int count) {
  return (bits + ((1 << (count - 1)) - 1) + ((bits >> count) & 1)) >> count;
}

Term widen_f16(const Term& bits) {
  const Term magnitude = bits & 0x7fff;
  const Term shifted = magnitude << f16_spare_bits;
  const Term normal =
      select(magnitude < f16_infinity, shifted + f16_rebias, shifted | f32_infinity);
  const Term subnormal = bits_of(convert(Scalar::F32, magnitude) * 0x1p-24);
  return from_bits(select(magnitude < 0x400, subnormal, normal) | ((bits & 0x8000) << 16));
}

Term f16_bits(const Term& x) {
  const Term magnitude = abs(x);
  const Term normal = shift_rounding(bits_of(magnitude) - f16_rebias, f16_spare_bits);
  // The last place of 0.5 is worth as much as that of a subnormal f16.
  const Term subnormal = bits_of(magnitude + 0.5) & 0x7ff;
  const Term number = select(magnitude < 0x1p-14, subnormal, min(normal, f16_infinity));
  return select(equal(x, x), number, f16_infinity | 0x200) | ((bits_of(x) >> 16) & 0x8000);
}

Term bf16_bits(const Term& x) {
  return select(equal(x, x), shift_rounding(bits_of(x), 16), (bits_of(x) >> 16) | 0x40);
}

// Rounding to odd truncates, and sets the last bit if that lost anything. Rounding the result
// again, to two or more bits fewer, is the same as rounding once.

Term f64_to_odd_f32(const Term& x) {
  const Term nearest = convert(Scalar::F32, x);
  const Term back = convert(Scalar::F64, nearest);
  const Term truncated = bits_of(nearest) - convert(Scalar::I32, abs(back) > abs(x));
  return from_bits(truncated | convert(Scalar::I32, unequal(back, x)));
}

Term integer_to_odd_f64(const Term& x) {
  if (x.type().bits() < 64) {
    return convert(Scalar::F64, x);
  }
  constexpr int64_t spare = 0x7ff;
  const Term odd = (x | ((x & spare) + spare)) & ~spare;
  const Term is_exact = (reinterpret(Scalar::U64, abs(x)) >> 53) < 1;
  return convert(Scalar::F64, select(is_exact, x, odd));
}

}  // namespace

Term widen_half(const Term& x) {
  const Term bits = convert(Scalar::I32, reinterpret(Scalar::U16, x));
  return x.type().scalar == Scalar::F16 ? widen_f16(bits) : from_bits(bits << 16);
}

Term round_to_half(Scalar half, const Term& x) {
  return reinterpret(half, convert(Scalar::U16, half == Scalar::F16 ? f16_bits(x) : bf16_bits(x)));
}

Term narrow_for_half(Scalar half, const Term& x) {
  if (x.type().scalar == Scalar::F64) {
    return f64_to_odd_f32(x);
  }
  // An integer that f32 cannot hold is infinite as an f16.
  const bool rounds_once = half == Scalar::F16 || x.type().bits() <= 16;
  return rounds_once ? convert(Scalar::F32, x) : f64_to_odd_f32(integer_to_odd_f64(x));
}

}  // namespace weft::codegen::math
