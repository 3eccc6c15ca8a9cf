// The masks of loop tails: a ramp of indices compared with one bound.
#pragma once

#include <functional>

#include "codegen/llvm/builder.h"
#include "ir/expr.h"

namespace weft::codegen {

/// Computes such a comparison in 32-bit lanes, where 64-bit ones would take twice the registers
/// and then need packing. Gives null for any other expression. `emit` evaluates scalars.
Value emit_lane_mask(Builder& builder, const ir::Expr& expr,
                     const std::function<Value(const ir::Expr&)>& emit);

}  // namespace weft::codegen
