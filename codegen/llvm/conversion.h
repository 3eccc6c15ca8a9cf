// Conversions between types.
#pragma once

#include "codegen/llvm/builder.h"

namespace weft::codegen {

/// A Cast that `math::expand` leaves alone.
Value emit_cast(Builder& builder, ir::Type from, ir::Type to, Value value);
Value emit_bitcast(Builder& builder, ir::Type from, ir::Type to, Value value);

/// From a type's form in registers to its form in memory, and back.
Value to_memory(Builder& builder, ir::Type type, Value value);
Value from_memory(Builder& builder, ir::Type type, Value value);

}  // namespace weft::codegen
