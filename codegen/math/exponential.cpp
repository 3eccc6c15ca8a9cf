#include "codegen/math/exponential.h"

#include <numbers>

#include "codegen/math/format.h"

namespace weft::codegen::math {
namespace {

/// `x = n ln(2) + rest`, where `|rest| <= ln(2) / 2` unless `exp(x)` overflows.
struct Reduced {
  Term rest;
  Term exponent;  // An integer whose low bits hold `n + 2 * bias`.
};

Reduced reduce(const Term& x) {
  const Format& format = format_of(x);
  const double shifter = format.shifter() + 2 * format.bias;
  // Past the largest `n`, `rest` grows instead and the result overflows as it should. A NaN
  // survives in `rest`, so the limit can be an integer minimum, which spares the multipliers.
  const Term largest = Term(shifter + format.bias + 1).as(x.type());
  const Term exponent = min(bits_of(fma(x, std::numbers::log2e, shifter)), bits_of(largest));
  const Term n = from_bits(exponent) - shifter;
  return {fma(n, -format.ln2[1], fma(n, -format.ln2[0], x)), exponent};
}

Term exp_minus_one_near_zero(const Term& x) {
  return fma(x * x, polynomial(x, format_of(x).exp), x);
}

Term exp_of_reduced(const Reduced& x) {
  const Format& format = format_of(x.rest);
  // 2^n may be out of range, but each of its two halves is a normal number.
  const Term first = (x.exponent >> 1) << format.fraction_bits;
  const Term second = (x.exponent << format.fraction_bits) - first;
  return fma(exp_minus_one_near_zero(x.rest), from_bits(first), from_bits(first)) *
         from_bits(second);
}

/// `exp(x) - 1` without cancellation, for an `x` whose `exp` is a normal number.
Term exp_minus_one(const Term& x) {
  const Format& format = format_of(x);
  const auto [rest, exponent] = reduce(x);
  const Term scale = from_bits((exponent - format.bias) << format.fraction_bits);
  return fma(exp_minus_one_near_zero(rest), scale, scale - 1);
}

}  // namespace

Term exp(const Term& x) {
  return exp_of_reduced(reduce(max(x, format_of(x).exp_underflow)));
}

Term exp(const DoubleWord& x) {
  const auto [rest, exponent] = reduce(max(x.high, f64_format.exp_underflow));
  // Where the result is 0 or infinite, the low word may be large or NaN.
  const Term low = select(abs(x.high) < -f64_format.exp_underflow, x.low, 0);
  return exp_of_reduced({rest + low, exponent});
}

Term sigmoid(const Term& x) {
  // `exp(-x)` would overflow where the result is still a subnormal number.
  const Term small = exp(-abs(x));
  return select(x < 0, small, 1) / (small + 1);
}

Term tanh(const Term& x) {
  const Term magnitude = min(abs(x), format_of(x).tanh_saturation);
  const Term growth = exp_minus_one(magnitude + magnitude);
  return flip_sign(growth / (growth + 2), x);
}

Term erf(const Term& x) {
  const Format& format = format_of(x);
  const Term magnitude = min(abs(x), format.erf_saturation);
  const Term near = fma(magnitude, polynomial(magnitude * magnitude, format.erf), magnitude);
  const Term far = 1 - exp_of_reduced(reduce(polynomial(magnitude - 1, format.erfc)));
  return flip_sign(select(magnitude > 1, far, near), x);
}

}  // namespace weft::codegen::math
