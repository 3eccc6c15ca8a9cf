#include "ir/index/data_range.h"

#include <algorithm>

#include "ir/index/polynomial.h"

namespace weft::ir {
namespace {

using Range = std::optional<ConstantRange>;

constexpr int64_t wide = int64_t{1} << 32;
/// Looking this far below the root bounds the cost on a DAG.
constexpr int max_depth = 6;

/// For a 64-bit type, the part of its range that is tracked.
ConstantRange tracked_range(Type type) {
  if (type.is_bool()) {
    return {0, 1};
  }
  if (type.bits() == 64) {
    return {type.is_signed() ? -wide : 0, wide};
  }
  const int64_t count = int64_t{1} << type.bits();
  return type.is_signed() ? ConstantRange{-count / 2, count / 2 - 1} : ConstantRange{0, count - 1};
}

Range range_of(const Expr& value, int depth);

Range by_constant(Op op, const Range& a, int64_t b) {
  if (op == Op::BitAnd && b >= 0) {
    return ConstantRange{0, b};
  }
  if (op == Op::Mod && b > 0) {
    return ConstantRange{0, b - 1};
  }
  if (op == Op::FloorDiv && a && b > 0) {
    return ConstantRange{floor_divide(a->least, b), floor_divide(a->greatest, b)};
  }
  if (op == Op::ShiftRight && a && b >= 0 && b < 64) {
    return ConstantRange{a->least >> b, a->greatest >> b};
  }
  return std::nullopt;
}

Range of_pair(Op op, const ConstantRange& a, const ConstantRange& b) {
  switch (op) {
    case Op::Add:
      return ConstantRange{a.least + b.least, a.greatest + b.greatest};
    case Op::Sub:
      return ConstantRange{a.least - b.greatest, a.greatest - b.least};
    case Op::Min:
      return ConstantRange{std::min(a.least, b.least), std::min(a.greatest, b.greatest)};
    case Op::Max:
      return ConstantRange{std::max(a.least, b.least), std::max(a.greatest, b.greatest)};
    case Op::If:
    case Op::Select:
      return ConstantRange{std::min(a.least, b.least), std::max(a.greatest, b.greatest)};
    default:
      return std::nullopt;
  }
}

/// The range that the operation would have if it could not wrap.
Range unwrapped_range(const Expr& value, int depth) {
  const size_t count = value.args().size();
  if (value.op() == Op::Constant) {
    return ConstantRange{value->integer, value->integer};
  }
  if (depth == max_depth || count == 0 || value.op() == Op::Access || value.op() == Op::Load) {
    return std::nullopt;
  }
  const Range b = range_of(value.args().back(), depth + 1);
  if (count == 1) {
    return value.op() == Op::Cast ? b : std::nullopt;
  }
  const Range a = range_of(value.arg(count - 2), depth + 1);
  if (b && b->least == b->greatest) {
    if (const Range range = by_constant(value.op(), a, b->least)) {
      return range;
    }
  }
  return a && b ? of_pair(value.op(), *a, *b) : std::nullopt;
}

Range range_of(const Expr& value, int depth) {
  if (!value.type().is_integer() && !value.type().is_bool()) {
    return std::nullopt;
  }
  const ConstantRange all = tracked_range(value.type());
  const Range range = unwrapped_range(value, depth);
  if (range && range->least >= all.least && range->greatest <= all.greatest) {
    return range;
  }
  return value.type().bits() < 64 ? Range(all) : std::nullopt;
}

}  // namespace

std::optional<ConstantRange> data_range(const Expr& value) {
  return range_of(value, 0);
}

}  // namespace weft::ir
