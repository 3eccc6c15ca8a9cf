#include "codegen/llvm/clamped_loads.h"

#include <limits>

#include "codegen/llvm/conversion.h"
#include "codegen/llvm/lane_copy.h"
#include "ir/index/arithmetic.h"

namespace weft::codegen {
namespace {

using namespace ir;

/// An empty limit is none.
Expr tighter(Op op, const Expr& a, const Expr& b) {
  if (a && b) {
    return make(op, {a, b});
  }
  return a ? a : b;
}

ClampedRow with_scalar(Op op, const ClampedRow& row, const Expr& scalar) {
  const auto applied = [&](const Expr& part) { return part ? make(op, {part, scalar}) : part; };
  if (op == Op::Add) {
    return {applied(row.start), applied(row.least), applied(row.greatest)};
  }
  if (op == Op::Min) {
    return {row.start, applied(row.least), tighter(op, row.greatest, scalar)};
  }
  return {row.start, tighter(op, row.least, scalar), row.greatest};
}

bool is_wide_cast(const Expr& expr) {
  const auto is_wide = [](Type type) { return type.is_signed() && type.bits() == 64; };
  return expr.op() == Op::Cast && is_wide(expr.type()) && is_wide(expr.arg(0).type());
}

/// Lane 0 of a vector that counts up by 1, but for overflow. Otherwise nothing.
Expr first_of_row(const Expr& row) {
  if (row.op() == Op::Ramp) {
    return as_integer(row.arg(1)) == 1 ? row.arg(0) : Expr();
  }
  if (is_wide_cast(row)) {
    const Expr first = first_of_row(row.arg(0));
    return first ? cast(row.type().scalar, first) : Expr();
  }
  if (row.op() != Op::Add && row.op() != Op::Sub) {
    return {};
  }
  const size_t moving = row.op() == Op::Add && row.arg(0).op() == Op::Broadcast ? 1 : 0;
  const Expr& shift = row.arg(1 - moving);
  const Expr first = shift.op() == Op::Broadcast ? first_of_row(row.arg(moving)) : Expr();
  return first ? make(row.op(), {first, shift.arg(0)}) : Expr();
}

}  // namespace

std::optional<WrappedRow> as_wrapped_row(const Expr& index) {
  if (index.op() == Op::Add) {
    const size_t moving = index.arg(0).op() == Op::Broadcast ? 1 : 0;
    const Expr& offset = index.arg(1 - moving);
    auto row = offset.op() == Op::Broadcast ? as_wrapped_row(index.arg(moving)) : std::nullopt;
    if (row) {
      row->first = make(Op::Add, {offset.arg(0), row->first});
    }
    return row;
  }
  const Expr& rest = is_wide_cast(index) ? index.arg(0) : index;
  const bool is_remainder = index.type().scalar == Scalar::Index && rest.op() == Op::Mod &&
                            rest.arg(1).op() == Op::Broadcast;
  const Expr start = is_remainder ? first_of_row(rest.arg(0)) : Expr();
  const int lanes = index.type().lanes;
  if (!start || as_integer(rest.arg(1).arg(0)).value_or(2 * lanes) < 2 * lanes) {
    return std::nullopt;
  }
  const Expr period = cast(Scalar::I64, rest.arg(1).arg(0));
  const Expr position = cast(Scalar::I64, start);
  const Expr first = make(Op::Mod, {position, period});
  const Expr highest_start = constant(Scalar::I64, std::numeric_limits<int64_t>::max() - lanes);
  const Expr wraps_once = less_equal(constant(Scalar::I64, lanes), period);
  return WrappedRow{cast(Scalar::Index, first), cast(Scalar::Index, make(Op::Sub, {period, first})),
                    cast(Scalar::Index, period),
                    make(Op::BitAnd, {wraps_once, less(position, highest_start)})};
}

Expr ClampedRow::at(int lane) const {
  return tighter(Op::Max, tighter(Op::Min, start + lane, greatest), least);
}

std::optional<ClampedRow> as_clamped_row(const Expr& index) {
  const Op op = index.op();
  if (op == Op::Ramp && index.type().scalar == Scalar::Index && as_integer(index.arg(1)) == 1) {
    return ClampedRow{index.arg(0)};
  }
  if (op != Op::Add && op != Op::Min && op != Op::Max) {
    return std::nullopt;
  }
  for (const size_t side : {0, 1}) {
    if (index.arg(side).op() == Op::Broadcast) {
      const auto row = as_clamped_row(index.arg(1 - side));
      return row ? std::optional(with_scalar(op, *row, index.arg(side).arg(0))) : std::nullopt;
    }
  }
  // A shifted tail takes the lesser of two rows.
  const auto a = op == Op::Min ? as_clamped_row(index.arg(0)) : std::nullopt;
  const auto b = a ? as_clamped_row(index.arg(1)) : std::nullopt;
  if (!b || a->least || b->least) {
    return std::nullopt;
  }
  return ClampedRow{minimum(a->start, b->start), {}, tighter(op, a->greatest, b->greatest)};
}

Value emit_clamped_load(Builder& builder, const Access& row, Value repeats, Value count) {
  const auto at_edge = [&] {
    return from_memory(builder, row.type, load_span(builder, row.type, row.start, repeats, count));
  };
  return builder.choose(
      builder.compare(LLVMIntEQ, count, builder.i64(row.type.lanes)),
      [&] { return emit_load(builder, row); }, at_edge);
}

}  // namespace weft::codegen
