// What differs between the f32 and the f64 form of a function.
#pragma once

#include <limits>
#include <span>

#include "codegen/math/coefficients.h"
#include "codegen/math/term.h"

namespace weft::codegen::math {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

struct Format {
  int fraction_bits;
  int bias;
  double exp_underflow;    // `exp` is 0 from here down.
  double tanh_saturation;  // `tanh` is 1 from here up.
  double erf_saturation;
  std::span<const double> ln2, exp, log, sin, cos, erf, erfc;

  /// Adding this rounds a small number to an integer, and leaves that in the sum's low bits.
  constexpr double shifter() const {
    return 1.5 * static_cast<double>(int64_t{1} << fraction_bits);
  }
};

inline constexpr Format f32_format{
    .fraction_bits = 23,
    .bias = 127,
    .exp_underflow = -104,
    .tanh_saturation = 10,
    .erf_saturation = 4,
    .ln2 = coefficients::ln2_f32,
    .exp = coefficients::exp_f32,
    .log = coefficients::log_f32,
    .sin = coefficients::sin_f32,
    .cos = coefficients::cos_f32,
    .erf = coefficients::erf_f32,
    .erfc = coefficients::erfc_f32,
};

inline constexpr Format f64_format{
    .fraction_bits = 52,
    .bias = 1023,
    .exp_underflow = -746,
    .tanh_saturation = 20,
    .erf_saturation = 6,
    .ln2 = coefficients::ln2_f64,
    .exp = coefficients::exp_f64,
    .log = coefficients::log_f64,
    .sin = coefficients::sin_f64,
    .cos = coefficients::cos_f64,
    .erf = coefficients::erf_f64,
    .erfc = coefficients::erfc_f64,
};

inline const Format& format_of(const Term& x) {
  return x.type().scalar == ir::Scalar::F32 ? f32_format : f64_format;
}

}  // namespace weft::codegen::math
