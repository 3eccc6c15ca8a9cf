// Sine and cosine, for f32 and f64 of any lane count and any magnitude.
#pragma once

#include "codegen/math/routine.h"
#include "codegen/math/term.h"

namespace weft::codegen::math {

Term sin(const Term& x);
Term cos(const Term& x);

/// `sin(x + quarter_turns * pi / 2)` of an f64 that is too large for the inline reduction.
Routine huge_sine_routine();
inline constexpr const char* huge_sine_name = "weft.huge_sine";

}  // namespace weft::codegen::math
