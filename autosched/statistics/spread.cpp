#include "autosched/statistics/spread.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "ir/traverse.h"
#include "schedule/reduction_stages.h"
#include "schedule/sparsity.h"

namespace weft::autosched {
namespace {

using namespace ir;

/// Whether a subscript is an index plus or minus something else.
bool is_plain(const Space& space, const Expr& subscript) {
  if (subscript.op() == Op::Cast) {
    return is_plain(space, subscript.arg(0));
  }
  if (subscript.op() == Op::Add || subscript.op() == Op::Sub) {
    const bool by_first = space.used_by(subscript.arg(0)) != 0;
    return space.used_by(subscript.arg(by_first ? 1 : 0)) == 0 &&
           is_plain(space, subscript.arg(by_first ? 0 : 1));
  }
  return subscript.op() == Op::Var;
}

/// A set of points: none at all, or those of a join.
using Points = std::optional<Join>;

Points either_of(const Space& space, const Points& a, const Points& b) {
  if (!a || !b) {
    return a ? a : b;
  }
  return a->empty() || b->empty() ? Join() : Join{united(space, *a, *b)};
}

Points differs_from(const Spread& value, const Expr& fill) {
  if (!value.fill || !schedule::is_same_fill(value.fill, fill)) {
    return Join();
  }
  return value.is_sparse() ? Points(value.join) : std::nullopt;
}

Spread outside(const Points& points, const Expr& fill) {
  return points && points->empty() ? Spread() : Spread{fill, points.value_or(Join())};
}

}  // namespace

const Spread& SpreadEstimator::of(const Expr& expr) {
  if (const auto found = done_.find(expr); found != done_.end()) {
    return found->second;
  }
  Spread spread = estimate(expr);
  return done_[expr] = std::move(spread);
}

Join SpreadEstimator::where(const Expr& condition) {
  const Spread& known = of(condition);
  return known.fill && known.fill->integer == 0 ? known.join : Join();
}

Spread SpreadEstimator::estimate(const Expr& expr) {
  if (expr.op() == Op::Constant) {
    return {expr};
  }
  if (!expr->reads_memory || expr.op() == Op::Read || expr.op() == Op::InRange) {
    return {};
  }
  switch (expr.op()) {
    case Op::Access:
      return of_access(expr);
    case Op::Stored:
      return of_stored(expr);
    case Op::Reduce:
      return of_reduction(expr);
    case Op::If:
    case Op::Select:
      return of_choice(expr.arg(0), expr.arg(1), expr.arg(2));
    case Op::And:
      return of_choice(expr.arg(0), expr.arg(1), boolean(false));
    case Op::Or:
      return of_choice(expr.arg(0), boolean(true), expr.arg(1));
    default:
      return of_operation(expr);
  }
}

Spread SpreadEstimator::of_access(const Expr& access) {
  const SparseTensor* tensor = lookup_(access.symbol());
  if (tensor == nullptr) {
    return {};
  }
  if (tensor->mask) {
    Substitution subscripts;
    for (size_t d = 0; d < tensor->indices.size(); ++d) {
      subscripts[tensor->indices[d]] = access.arg(d);
    }
    return outside(where(substitute(tensor->mask, subscripts)), tensor->fill);
  }
  std::vector<Indices> used;
  bool are_plain = true;
  for (const Expr& subscript : access.args()) {
    used.push_back(space_.used_by(subscript));
    are_plain = are_plain && is_plain(space_, subscript);
  }
  return {tensor->fill, {presence_of(space_, tensor->statistics, used, are_plain, access->hash)}};
}

/// The question may be about the first levels alone. The other subscripts then mean nothing.
Spread SpreadEstimator::of_stored(const Expr& stored) {
  const Expr& entry = stored.arg(0);
  const SparseTensor* tensor = lookup_(entry.symbol());
  const std::optional<Format>& format = program_.tensor(entry.symbol()).format;
  if (tensor == nullptr || !format) {
    return {};
  }
  if (stored->integer == 0) {
    return {boolean(false), of(entry).join};
  }
  Space own(space_.sizes());
  std::vector<Indices> all;
  for (const Statistics::Dimension& dimension : tensor->statistics.dimensions) {
    all.push_back(own.add(Symbol("", Scalar::Index), dimension.extent));
  }
  std::vector<Indices> asked;
  std::vector<Indices> used;
  bool are_plain = true;
  for (int64_t level = 0; level < stored->integer; ++level) {
    const int dimension = format->levels[level].dimension;
    if (std::ranges::count(asked, all[dimension]) == 0) {
      asked.push_back(all[dimension]);
      used.push_back(space_.used_by(entry.arg(dimension)));
      are_plain = are_plain && is_plain(space_, entry.arg(dimension));
    }
  }
  const Presence part =
      projected(own, {presence_of(own, tensor->statistics, all, true, 0)}, std::move(asked));
  return {boolean(false), {presence_of(space_, part.statistics, used, are_plain, stored->hash)}};
}

Spread SpreadEstimator::of_choice(const Expr& condition, const Expr& a, const Expr& b) {
  const Spread& test = of(condition);
  const Spread& first = of(a);
  const Spread& second = of(b);
  const bool by_first = test.is_sparse()
                            ? test.fill->integer != 0
                            : !second.fill || (first.is_sparse() && !second.is_sparse());
  const Expr& fill = by_first ? first.fill : second.fill;
  if (!fill) {
    return {};
  }
  const auto taken = [&](const Spread& side, bool truth) {
    Points points = differs_from(side, fill);
    if (points && test.is_sparse() && (test.fill->integer != 0) != truth) {
      intersect(*points, test.join);
    }
    return points;
  };
  return outside(either_of(space_, taken(first, true), taken(second, false)), fill);
}

Spread SpreadEstimator::of_operation(const Expr& expr) {
  if (expr.type().is_index() || expr.arg(0).type().is_index() || expr.args().size() > 2) {
    return {};
  }
  Spread decided;
  std::vector<Expr> fills;
  for (const Expr& arg : expr.args()) {
    const Spread& operand = of(arg);
    fills.push_back(operand.fill);
    if (operand.is_sparse() && schedule::annihilates(expr.op(), operand.fill)) {
      decided.fill = operand.fill;
      intersect(decided.join, operand.join);
    }
  }
  if (decided.is_sparse() || !fills.front() || !fills.back()) {
    return decided;
  }
  Points points;
  for (const Expr& arg : expr.args()) {
    points = either_of(space_, points, differs_from(of(arg), of(arg).fill));
  }
  return outside(points, schedule::folded(expr, fills.front(), fills.back()));
}

Spread SpreadEstimator::of_reduction(const Expr& expr) {
  const Reduction reduction = as_reduction(expr);
  Indices reduced = 0;
  for (const Binder& binder : reduction.binders) {
    reduced |= space_.add(binder);
  }
  const Spread& body = of(reduction.body);
  const std::optional<Op> combine = schedule::combining_op(reduction.reducer);
  const Indices kept = indices_of(body.join) & ~reduced;
  if (!combine || kept == 0 || !schedule::is_identity(*combine, body.fill)) {
    return {};
  }
  return {body.fill, {projected(space_, body.join, members(kept))}};
}

}  // namespace weft::autosched
