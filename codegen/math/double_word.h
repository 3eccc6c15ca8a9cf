// Numbers of about 104 bits, held as the sum of two f64 values.
#pragma once

#include "codegen/math/term.h"

namespace weft::codegen::math {

struct DoubleWord {
  Term high;
  Term low;
};

/// The rounded result and its error.
DoubleWord exact_sum(const Term& a, const Term& b);
DoubleWord exact_product(const Term& a, const Term& b);

DoubleWord operator+(const DoubleWord& a, const DoubleWord& b);
DoubleWord operator*(const DoubleWord& a, const DoubleWord& b);

}  // namespace weft::codegen::math
