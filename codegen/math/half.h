// Conversions to and from f16 and bf16, in integer and f32 arithmetic.
#pragma once

#include "codegen/math/term.h"

namespace weft::codegen::math {

/// An f16 or bf16 as an f32.
Term widen_half(const Term& x);

/// An f32 rounded to nearest, ties to even. `half` is F16 or BF16.
Term round_to_half(ir::Scalar half, const Term& x);

/// An f32 that rounds to the same `half` as `x` does, whose type is any integer or f64.
Term narrow_for_half(ir::Scalar half, const Term& x);

}  // namespace weft::codegen::math
