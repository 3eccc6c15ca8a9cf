// Atomic updates of one element. They are relaxed: the end of a parallel loop orders them.
#pragma once

#include <functional>

#include "codegen/llvm/memory.h"
#include "ir/expr.h"

namespace weft::codegen {

/// Combines `operand` into an unmasked scalar. Where no instruction does so, `combined` is asked
/// for the new value, given the old one.
void emit_atomic_update(Builder& builder, const Access& access, ir::Op combine, Value operand,
                        const std::function<Value(Value)>& combined);

/// Replaces an unmasked scalar.
void emit_atomic_store(Builder& builder, const Access& access, Value value);

}  // namespace weft::codegen
