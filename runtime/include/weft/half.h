// Storage for the 16-bit floating-point types. They convert, and do no arithmetic of their own.
#pragma once

#include <cstdint>
#include <cstring>

namespace weft {

/// A sign, `15 - FractionBits` bits of exponent and a fraction, laid out as in IEEE 754.
template <int FractionBits>
class ShortFloat {
 public:
  ShortFloat() = default;

  /// Rounds once, to the nearest value and on a tie to the even one.
  explicit ShortFloat(double value) {
    uint64_t wide = 0;
    std::memcpy(&wide, &value, sizeof wide);
    bits_ = static_cast<uint16_t>(((wide >> 63) << 15) | round_magnitude((wide << 1) >> 1));
  }

  /// Exact.
  explicit operator float() const {
    const uint32_t magnitude = bits_ & 0x7fffU;
    float result = 0;
    if (FractionBits == 10 && magnitude >> FractionBits == 0) {
      result = static_cast<float>(magnitude) / (1 << 24);  // Subnormal here, but not as a float.
    } else {
      const uint32_t rebias = magnitude >= infinity ? 255 - (2 * bias + 1) : 127 - bias;
      const uint32_t wide = (magnitude << (23 - FractionBits)) + (rebias << 23);
      std::memcpy(&result, &wide, sizeof result);
    }
    return bits_ >> 15 != 0 ? -result : result;
  }

  static ShortFloat from_bits(uint16_t bits) {
    ShortFloat result;
    result.bits_ = bits;
    return result;
  }
  uint16_t bits() const { return bits_; }

 private:
  static constexpr int bias = (1 << (14 - FractionBits)) - 1;
  static constexpr uint64_t infinity = uint64_t{2 * bias + 1} << FractionBits;

  /// From the bits of a double that is not negative.
  static uint64_t round_magnitude(uint64_t wide) {
    const uint64_t unit = uint64_t{1} << 52;
    if (wide > 2047 * unit) {
      return infinity | (1U << (FractionBits - 1));
    }
    const int exponent = static_cast<int>(wide >> 52) - 1023 + bias;
    const int dropped = 52 - FractionBits + (exponent < 1 ? 1 - exponent : 0);
    if (dropped > 53) {
      return 0;
    }
    const uint64_t significand = unit | (wide % unit);
    const uint64_t below_half = (uint64_t{1} << (dropped - 1)) - 1;
    const uint64_t rounded = (significand + below_half + ((significand >> dropped) & 1)) >> dropped;
    // The leading bit, and any carry out of rounding, add to the exponent.
    const uint64_t base = exponent < 1 ? 0 : static_cast<uint64_t>(exponent - 1) << FractionBits;
    return base + rounded < infinity ? base + rounded : infinity;
  }

  uint16_t bits_ = 0;
};

using Float16 = ShortFloat<10>;  // The elements of an `f16` tensor.
using BFloat16 = ShortFloat<7>;  // The elements of a `bf16` tensor.

}  // namespace weft
