#include "codegen/math/logarithm.h"

#include <cmath>
#include <numbers>
#include <optional>

#include "codegen/math/double_word.h"
#include "codegen/math/exponential.h"
#include "codegen/math/format.h"

namespace weft::codegen::math {
namespace {

using ir::Op;
using ir::Scalar;

/// A positive finite number as `2^exponent * (1 + offset)`, with the last in [sqrt(1/2), sqrt(2)).
struct Decomposed {
  Term exponent;
  Term offset;
};

Decomposed decompose(const Term& x) {
  const Format& format = format_of(x);
  const Term subnormal = x < std::ldexp(1.0, 1 - format.bias);
  const Term bits = bits_of(select(subnormal, x * std::ldexp(1.0, format.fraction_bits), x));
  const Term lowest = Term(std::numbers::sqrt2 / 2).as(x.type());
  const Term exponent = (bits - bits_of(lowest)) >> format.fraction_bits;
  // Few targets convert vectors of 64-bit integers.
  const Term real_exponent = convert(x.type().scalar, convert(Scalar::I32, exponent));
  return {select(subnormal, real_exponent - format.fraction_bits, real_exponent),
          from_bits(bits - (exponent << format.fraction_bits)) - 1};
}

/// `usual` where `x` is positive and finite, and elsewhere the logarithm's special value.
Term with_special_logarithms(const Term& x, const Term& usual) {
  const Term not_positive = select(equal(x, 0), Term(-infinity).as(x.type()), not_a_number);
  return select(x > 0, select(x < infinity, usual, x), not_positive);
}

/// About 64 bits of the logarithm of an f64: `pow` magnifies its error up to 745 times.
DoubleWord precise_log(const Term& x) {
  const auto [exponent, f] = decompose(x);
  const DoubleWord divisor = exact_sum(f, 2);
  const Term quotient = f / divisor.high;
  const DoubleWord back = exact_product(quotient, divisor.high);
  const Term residue = ((f - back.high) - back.low) - quotient * divisor.low;
  const DoubleWord s{quotient, residue / divisor.high};

  const DoubleWord z = s * s;
  const DoubleWord series = exact_sum(z.high * polynomial(z.high, coefficients::precise_log),
                                      coefficients::two_thirds[0]);
  const DoubleWord factor{series.high, series.low + coefficients::two_thirds[1]};
  const DoubleWord whole{exponent * f64_format.ln2[0], exponent * f64_format.ln2[1]};
  const DoubleWord sum = whole + (DoubleWord{s.high * 2, s.low * 2} + s * z * factor);
  const auto [high, low] = exact_sum(sum.high, sum.low);
  return {with_special_logarithms(x, high), low};
}

Term pow_of_magnitude(const Term& x, const Term& y) {
  if (x.type().scalar == Scalar::F32) {
    return convert(Scalar::F32, exp(convert(Scalar::F64, y) * log(convert(Scalar::F64, x))));
  }
  return exp(precise_log(x) * DoubleWord{y, 0});
}

/// A small constant power as a product, where that is as accurate as the general form.
std::optional<Term> pow_by_multiplying(const Term& x, const ir::Expr& y) {
  const ir::Expr& scalar = y.op() == Op::Broadcast ? y.arg(0) : y;
  if (scalar.op() != Op::Constant) {
    return std::nullopt;
  }
  if (scalar->real == 2) {
    return x * x;
  }
  constexpr double most_factors = 6;  // So many f32 factors stay within the range of f64.
  const double factors = std::abs(scalar->real);
  if (x.type().scalar != Scalar::F32 || factors != std::floor(factors) || factors < 1 ||
      factors > most_factors) {
    return std::nullopt;
  }
  const Term wide = convert(Scalar::F64, x);
  Term product = wide;
  for (int i = 1; i < static_cast<int>(factors); ++i) {
    product = product * wide;
  }
  return convert(Scalar::F32, scalar->real < 0 ? 1 / product : product);
}

}  // namespace

Term log(const Term& x) {
  const Format& format = format_of(x);
  const auto [exponent, f] = decompose(x);
  // log(1 + f) = 2 atanh(s), and 2 s = f - f^2 / 2 + s f^2 / 2. The exact `f` is added last, so
  // that the division's rounding touches only a small term.
  const Term s = f / (f + 2);
  const Term z = s * s;
  const Term half_square = f * f * 0.5;
  const Term small =
      fma(s, fma(z, polynomial(z, format.log), half_square), exponent * format.ln2[1]);
  return with_special_logarithms(x, fma(exponent, format.ln2[0], f - (half_square - small)));
}

Term pow(const Term& x, const Term& y) {
  if (const std::optional<Term> product = pow_by_multiplying(x, y.expr())) {
    return *product;
  }
  const Term is_one = equal(y, 0) | equal(abs(x), 1);
  const Term magnitude = select(is_one, 1, pow_of_magnitude(abs(x), y));
  const Term is_odd = equal(y - floor(y * 0.5) * 2, 1) & equal(floor(y), y);
  const Term is_undefined = (x < 0) & (x > -infinity) & unequal(floor(y), y);
  return select(is_undefined, not_a_number, select(is_odd, flip_sign(magnitude, x), magnitude));
}

}  // namespace weft::codegen::math
