// Loads from a padded row, whose lanes lie side by side except at its edges: there a subscript is
// clamped, so that some lanes repeat, or it wraps around.
#pragma once

#include <optional>

#include "codegen/llvm/memory.h"
#include "ir/expr.h"

namespace weft::codegen {

/// Lane `i` is `max(min(start + i, greatest), least)`. Either limit may be empty.
struct ClampedRow {
  ir::Expr start;
  ir::Expr least;
  ir::Expr greatest;

  ir::Expr at(int lane) const;
};

std::optional<ClampedRow> as_clamped_row(const ir::Expr& index);

/// If `is_regular`, the first `room` lanes of the index count up from `first`, and any others go on
/// one `period` lower.
struct WrappedRow {
  ir::Expr first;
  ir::Expr room;
  ir::Expr period;
  ir::Expr is_regular;
};

/// For an offset plus the remainder of a row, which data may have shifted.
std::optional<WrappedRow> as_wrapped_row(const ir::Expr& index);

/// `row` starts at the element of lane 0, and has `count` different ones. The first `repeats` lanes
/// do not move on from that element.
Value emit_clamped_load(Builder& builder, const Access& row, Value repeats, Value count);

}  // namespace weft::codegen
