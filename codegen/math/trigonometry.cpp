#include "codegen/math/trigonometry.h"

#include <numbers>

#include "codegen/math/double_word.h"
#include "codegen/math/format.h"

namespace weft::codegen::math {
namespace {

using ir::Scalar;
using ir::Symbol;

/// Up to here, the count of quadrants times a 33-bit piece of pi / 2 is exact.
constexpr double largest_inline_angle = 0x1p20;

/// An angle as `quadrant * pi / 2 + rest`, with `|rest| <= pi / 4`.
struct Angle {
  Term quadrant;  // An integer as wide as `rest`. Only its low two bits count.
  Term rest;
};

/// Subtracts pi / 2 piece by piece, always in f64.
Angle reduce(const Term& x) {
  using coefficients::half_pi;
  const Term wide = convert(Scalar::F64, x);
  const Term shifted = fma(wide, 2 / std::numbers::pi, f64_format.shifter());
  const Term n = shifted - f64_format.shifter();
  const Term first = fma(n, -half_pi[0], wide);
  if (x.type().scalar == Scalar::F32) {
    const Term rest = fma(n, -(half_pi[1] + half_pi[2]), first);
    return {convert(Scalar::I32, bits_of(shifted)), convert(Scalar::F32, rest)};
  }
  const DoubleWord second = exact_sum(first, n * -half_pi[1]);
  const DoubleWord third = exact_sum(second.high, n * -half_pi[2]);
  return {bits_of(shifted), third.high + fma(n, -half_pi[3], second.low + third.low)};
}

Term sine_of(const Angle& angle, const Term& quarter_turns) {
  const Format& format = format_of(angle.rest);
  const Term z = angle.rest * angle.rest;
  const Term sine = fma(angle.rest * z, polynomial(z, format.sin), angle.rest);
  const Term cosine = fma(z, polynomial(z, format.cos), 1);
  const Term quadrant = angle.quadrant + quarter_turns;
  return flip_sign(select(equal(quadrant & 1, 0), sine, cosine),
                   from_bits(quadrant << (z.type().bits() - 2)));
}

Term shifted_sine(const Term& magnitude, int quarter_turns) {
  const ir::Type wide = {Scalar::F64, magnitude.type().lanes};
  const Term huge = ir::call(wide, huge_sine_name,
                             {convert(Scalar::F64, magnitude).expr(),
                              ir::constant({Scalar::I64, wide.lanes}, quarter_turns)});
  return select_rarely(magnitude > largest_inline_angle, convert(magnitude.type().scalar, huge),
                       sine_of(reduce(magnitude), quarter_turns));
}

/// The upper half of the product of two u64 values.
Term multiply_high(const Term& a, const Term& b) {
  constexpr int64_t low_half = 0xffffffff;
  const Term middle = (a >> 32) * (b & low_half) + (((a & low_half) * (b & low_half)) >> 32);
  const Term other_middle = (a & low_half) * (b >> 32) + (middle & low_half);
  return (a >> 32) * (b >> 32) + (middle >> 32) + (other_middle >> 32);
}

/// The angle that is `(high * 2^64 + low) / 2^128` of a turn.
Angle angle_of_turn(const Term& high, const Term& low) {
  const Term quadrant = (high + (int64_t{1} << 61)) >> 62;
  const Term rest = reinterpret(Scalar::I64, high - (quadrant << 62));
  // Three pieces, each short enough to convert exactly.
  const Term top = convert(Scalar::F64, rest >> 11) * 0x1p-53;
  const Term middle = convert(Scalar::F64, ((high & 0x7ff) << 42) | (low >> 22)) * 0x1p-106;
  const Term bottom = convert(Scalar::F64, low & 0x3fffff) * 0x1p-128;
  const DoubleWord radians = (DoubleWord{top, 0} + DoubleWord{middle, bottom}) *
                             DoubleWord{coefficients::two_pi[0], coefficients::two_pi[1]};
  return {reinterpret(Scalar::I64, quadrant), radians.high + radians.low};
}

/// Payne and Hanek's reduction. Of 1 / (2 pi), the bits that would give whole turns are skipped,
/// and the next 192 are enough for the f64 that is closest to a multiple of pi / 2.
Angle reduce_huge(const Term& x, const Symbol& table) {
  constexpr int64_t hidden_bit = int64_t{1} << f64_format.fraction_bits;
  const Term significand = reinterpret(Scalar::U64, (bits_of(x) & (hidden_bit - 1)) | hidden_bit);
  const Term exponent =
      (bits_of(x) >> f64_format.fraction_bits) - (f64_format.bias + f64_format.fraction_bits);
  const Term first_bit = max(exponent + 64, 0);
  const auto word = [&](int i) -> Term { return ir::load(table, ((first_bit >> 6) + i).expr()); };
  const auto window = [&](int i) {
    return (word(i) << (first_bit & 63)) | (word(i + 1) >> (64 - (first_bit & 63)));
  };
  const Term partial = significand * window(1);
  const Term low = partial + multiply_high(significand, window(2));
  const Term carry = convert(Scalar::U64, low < partial);
  return angle_of_turn(significand * window(0) + multiply_high(significand, window(1)) + carry,
                       low);
}

}  // namespace

Term sin(const Term& x) {
  return flip_sign(shifted_sine(abs(x), 0), x);
}

Term cos(const Term& x) {
  return shifted_sine(abs(x), 1);
}

Routine huge_sine_routine() {
  const Symbol x("x", Scalar::F64);
  const Symbol quarter_turns("quarter_turns", Scalar::I64);
  const Symbol table("inverse_turn", Scalar::U64);
  const auto& words = coefficients::inverse_turn;
  ir::Block body{{ir::Allocate{table, {Term(words.size()).expr()}}}};
  for (size_t i = 0; i < words.size(); ++i) {
    body.push_back({ir::Store{table, Term(i).expr(), Term(words[i]).as(Scalar::U64)}});
  }
  const Term angle = ir::var(x);
  const Term sine = sine_of(reduce_huge(angle, table), ir::var(quarter_turns));
  return {{x, quarter_turns}, body, select(angle < infinity, sine, not_a_number).expr()};
}

}  // namespace weft::codegen::math
