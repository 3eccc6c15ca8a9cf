#include "codegen/math/double_word.h"

namespace weft::codegen::math {
namespace {

/// Halves short enough to multiply exactly. A mask, unlike a scaling, cannot overflow.
DoubleWord split(const Term& x) {
  const Term high = from_bits(bits_of(x) & -(int64_t{1} << 27));
  return {high, x - high};
}

}  // namespace

DoubleWord exact_sum(const Term& a, const Term& b) {
  const Term sum = a + b;
  const Term from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

DoubleWord exact_product(const Term& a, const Term& b) {
  const Term product = a * b;
  const auto [a_high, a_low] = split(a.as(product.type()));
  const auto [b_high, b_low] = split(b.as(product.type()));
  const Term leading = fma(a_high, b_high, -product);
  return {product, fma(a_low, b_low, fma(a_low, b_high, fma(a_high, b_low, leading)))};
}

DoubleWord operator+(const DoubleWord& a, const DoubleWord& b) {
  const auto [sum, error] = exact_sum(a.high, b.high);
  return {sum, error + (a.low + b.low)};
}

DoubleWord operator*(const DoubleWord& a, const DoubleWord& b) {
  const auto [product, error] = exact_product(a.high, b.high);
  return {product, fma(a.high, b.low, fma(a.low, b.high, error))};
}

}  // namespace weft::codegen::math
