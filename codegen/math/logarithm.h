// The logarithm and powers, for f32 and f64 of any lane count, with C's special cases.
#pragma once

#include "codegen/math/term.h"

namespace weft::codegen::math {

Term log(const Term& x);
Term pow(const Term& x, const Term& y);

}  // namespace weft::codegen::math
