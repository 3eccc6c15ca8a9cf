// What a tensor core can multiply.
#pragma once

#include <cstdint>
#include <optional>

#include "schedule/stage.h"

namespace weft::schedule {

constexpr int mma_rows = 16;
constexpr int mma_columns = 8;
/// Once tensorized, a stage ends in the loop that is summed over, and in four that pick an element.
constexpr size_t mma_loops = 5;

/// The factors of a term, in either order, without the casts that widen them.
struct MatrixOperands {
  ir::Expr first;
  ir::Expr second;

  /// The terms that one instruction adds to each element.
  int depth() const { return 32 / first.type().bytes(); }
};

/// Nothing unless `term` is a product of f16 or bf16 values as f32, or of 8-bit integers as i32.
std::optional<MatrixOperands> matrix_operands(const ir::Expr& term);

/// Nothing unless the stage's loops add up such terms.
std::optional<MatrixOperands> matrix_operands(const Stage& stage);

}  // namespace weft::schedule
