// The exponential and the functions built on it, for f32 and f64 of any lane count.
#pragma once

#include "codegen/math/double_word.h"
#include "codegen/math/term.h"

namespace weft::codegen::math {

Term exp(const Term& x);
/// Keeps the accuracy of an argument that one f64 cannot hold.
Term exp(const DoubleWord& x);
Term sigmoid(const Term& x);
Term tanh(const Term& x);
Term erf(const Term& x);

}  // namespace weft::codegen::math
