// One column of a block whose rows are vectors.
#pragma once

#include <span>

#include "codegen/llvm/builder.h"

namespace weft::codegen {

/// Lane `lane`, a constant, of each of `rows`, which fill 16 bytes each. Their number is a power of
/// two, and no less than their lanes. The columns of one block have all their earlier shuffles in
/// common, so together they cost one transposition.
Value emit_column(Builder& builder, std::span<const Value> rows, Value lane);

}  // namespace weft::codegen
