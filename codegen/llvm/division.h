// Integer division that floors and never traps.
#pragma once

#include "codegen/llvm/builder.h"

namespace weft::codegen {

struct Division {
  Value quotient;
  Value remainder;
};

/// A zero divisor gives two zeros, and the least value over -1 wraps.
Division floor_divide(Builder& builder, ir::Type type, Value dividend, Value divisor);

}  // namespace weft::codegen
