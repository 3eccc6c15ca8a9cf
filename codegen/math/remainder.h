// `//` and `%` on f32 and f64, as in Python. A zero divisor gives `a / b` and NaN, as in NumPy.
#pragma once

#include "codegen/math/routine.h"
#include "codegen/math/term.h"

namespace weft::codegen::math {

Term floor_divide(const Term& a, const Term& b);
Term modulo(const Term& a, const Term& b);

/// The exact remainder of two f64 magnitudes, by long division.
Routine remainder_routine();
inline constexpr const char* remainder_name = "weft.remainder";

}  // namespace weft::codegen::math
