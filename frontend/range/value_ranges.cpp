#include "frontend/range/value_ranges.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ir/early_exit.h"
#include "ir/limits.h"
#include "ir/traverse.h"

namespace weft::frontend {
namespace {

using ir::Op;

constexpr uint32_t largest_expanded = 128;  // Nodes of a definition.

ValueRange of_type(ir::Type type) {
  const auto [least, greatest] = range_of(type);
  return {least, greatest};
}

ValueRange of_constant(const ir::Expr& constant) {
  const Number value = constant.type().is_unsigned()
                           ? static_cast<Number>(static_cast<uint64_t>(constant->integer))
                           : static_cast<Number>(constant->integer);
  return {value, value};
}

ValueRange hull(const ValueRange& a, const ValueRange& b) {
  return {std::min(a.least, b.least), std::max(a.greatest, b.greatest)};
}

ValueRange product(const ValueRange& a, const ValueRange& b) {
  const auto [least, greatest] = std::minmax(
      {a.least * b.least, a.least * b.greatest, a.greatest * b.least, a.greatest * b.greatest});
  return {least, greatest};
}

/// `fmod` is exact, where rounding a quotient down is not.
Number floor_quotient(Number a, Number positive) {
  const Number rest = std::fmod(a, positive);
  return (a - rest) / positive - (rest < 0 ? 1 : 0);
}

ValueRange quotient(const ValueRange& a, const ValueRange& b) {
  if (b.least > 0) {
    return hull({floor_quotient(a.least, b.least), floor_quotient(a.greatest, b.least)},
                {floor_quotient(a.least, b.greatest), floor_quotient(a.greatest, b.greatest)});
  }
  return b.least == 0 ? hull(a, {}) : ValueRange{-a.magnitude(), a.magnitude()};
}

/// A number with all bits set up to the highest of `value`.
Number all_ones(Number value) {
  return value < 1 ? 0 : std::ldexp(Number{1}, std::ilogb(value) + 1) - 1;
}

ValueRange shifted(Op op, const ValueRange& a, const ValueRange& count, ir::Type type) {
  if (count.least < 0 || count.greatest >= type.bits()) {
    return op == Op::ShiftRight ? hull(a, {a.least < 0 ? -1.0L : 0.0L, 0})
                                : ValueRange{-HUGE_VALL, HUGE_VALL};
  }
  const ValueRange factor{std::ldexp(Number{1}, static_cast<int>(count.least)),
                          std::ldexp(Number{1}, static_cast<int>(count.greatest))};
  return op == Op::ShiftLeft ? product(a, factor) : quotient(a, factor);
}

ValueRange combine(Op op, const ValueRange& a, const ValueRange& b, ir::Type type) {
  const bool both_positive = a.least >= 0 && b.least >= 0;
  switch (op) {
    case Op::Add:
      return {a.least + b.least, a.greatest + b.greatest};
    case Op::Sub:
      return {a.least - b.greatest, a.greatest - b.least};
    case Op::Mul:
      return product(a, b);
    case Op::FloorDiv:
      return quotient(a, b);
    case Op::Mod:
      return {std::min<Number>(b.least + 1, 0), std::max<Number>(b.greatest - 1, 0)};
    case Op::Min:
      return {std::min(a.least, b.least), std::min(a.greatest, b.greatest)};
    case Op::Max:
      return {std::max(a.least, b.least), std::max(a.greatest, b.greatest)};
    case Op::Neg:
      return {-a.greatest, -a.least};
    case Op::Abs:
      return {std::max<Number>({a.least, -a.greatest, 0}), a.magnitude()};
    case Op::BitAnd:
      if (both_positive) {
        return {0, std::min(a.greatest, b.greatest)};
      }
      if (a.least >= 0 || b.least >= 0) {
        return {0, a.least >= 0 ? a.greatest : b.greatest};
      }
      [[fallthrough]];
    case Op::BitOr:
    case Op::BitXor: {
      const Number ones = all_ones(std::max({a.greatest, b.greatest, -a.least - 1, -b.least - 1}));
      return {both_positive ? 0 : -ones - 1, ones};
    }
    case Op::BitNot:
      return type.is_signed() ? ValueRange{-a.greatest - 1, -a.least - 1} : of_type(type);
    default:
      return shifted(op, a, b, type);
  }
}

/// The values that `access` gives to the indices of a definition.
ir::Substitution indices_at(const std::vector<ir::Binder>& binders, const ir::Expr& access) {
  ir::Substitution indices;
  for (size_t i = 0; i < binders.size(); ++i) {
    indices[binders[i].index] = access.arg(i);
  }
  return indices;
}

}  // namespace

ValueRanges::ValueRanges(const ir::Program& program, const Needs& needs, ExprSet bounded)
    : program_(program), needs_(needs), bounded_(std::move(bounded)) {
  for (const ir::SizeBinding& binding : program.sizes) {
    sizes_[binding.size] = {0, ir::max_extent};
  }
  const std::vector<Evaluation>& evaluations = needs.evaluations();
  for (const Evaluation& evaluation : evaluations) {
    learn_definition(evaluation);
  }
  // Readers come first, since they give a function's indices their ranges.
  std::for_each(evaluations.rbegin(), evaluations.rend(),
                [&](const Evaluation& evaluation) { learn_indices(evaluation); });
}

void ValueRanges::learn_definition(const Evaluation& evaluation) {
  const ir::Expr& value = evaluation.values.back();
  // In a recurrence, the bounds of a search could lead back to it.
  if (evaluation.values.size() == 1 && ir::is_search(value) &&
      !(evaluation.is_recurrent && (value.arg(1)->reads_memory || value.arg(2)->reads_memory))) {
    searches_[evaluation.tensor] = &evaluation;
    return;
  }
  if (!evaluation.is_on_demand || needs_.is_declared_member(evaluation) ||
      value.type().is_float() || value->tree_size > largest_expanded) {
    return;
  }
  const ir::Expr expanded = ir::rewrite(value, [&](const ir::Expr& node) {
    const ir::Expr definition = node.op() == Op::Access ? definition_of(node) : ir::Expr();
    return definition ? definition : node;
  });
  if (expanded->tree_size <= largest_expanded) {
    small_definitions_[evaluation.tensor] = expanded;
  }
}

ir::Expr ValueRanges::definition_of(const ir::Expr& access) const {
  const auto found = small_definitions_.find(access.symbol());
  if (found == small_definitions_.end() || access->tree_size > largest_expanded) {
    return {};
  }
  const std::vector<ir::Binder>& binders = needs_.on_demand(access.symbol())->binders;
  return ir::substitute(found->second, indices_at(binders, access));
}

std::optional<ir::Binder> ValueRanges::searched_range(const ir::Expr& expr) const {
  if (ir::is_search(expr)) {
    return ir::as_reduction(expr).binders.front();
  }
  const auto found = searches_.find(expr.symbol());
  if (found == searches_.end() || expr.op() != Op::Access || ir::version(expr) != 0) {
    return std::nullopt;
  }
  const ir::Binder range = *searched_range(found->second->values.back());
  const ir::Substitution indices = indices_at(found->second->binders, expr);
  return ir::Binder{range.index, ir::substitute(range.begin, indices),
                    ir::substitute(range.end, indices)};
}

void ValueRanges::learn_indices(const Evaluation& evaluation) {
  // One value is a definition, whose bounds are a declared shape.
  learn_binders(evaluation.binders, evaluation.values.size() == 1);
  for (const ir::Expr& node : needs_.nodes(evaluation)) {
    if (node.op() == Op::Reduce) {
      learn_binders(ir::as_reduction(node).binders, false);
    }
    const Evaluation* read = node.op() == Op::Access ? needs_.function(node.symbol()) : nullptr;
    for (size_t i = 0; read != nullptr && i < read->binders.size(); ++i) {
      const ValueRange subscript = of(node.arg(i));
      const auto place = indices_.emplace(read->binders[i].index, subscript).first;
      place->second = hull(place->second, subscript);
    }
  }
}

void ValueRanges::learn_binders(const std::vector<ir::Binder>& binders, bool are_declared) {
  for (const ir::Binder& binder : binders) {
    if (!binder.end) {
      continue;
    }
    const Number least = of(binder.begin).least;
    const Number end = of(binder.end).greatest;
    const Number limit = are_declared ? std::min<Number>(end, ir::max_extent) : end;
    indices_[binder.index] = {least, std::max(least, limit - 1)};
  }
}

ValueRange ValueRanges::of(const ir::Expr& expr) {
  const ValueRange range = before_wrapping(expr);
  return range.fits(expr.type()) ? range : of_type(expr.type());
}

ValueRange ValueRanges::before_wrapping(const ir::Expr& expr) {
  if (const auto found = known_.find(expr); found != known_.end()) {
    return found->second;
  }
  ValueRange range = of_operation(expr);
  if (bounded_.contains(expr) && range.least <= max_index_magnitude &&
      range.greatest >= -max_index_magnitude) {
    range = {std::max(range.least, -max_index_magnitude),
             std::min(range.greatest, max_index_magnitude)};
  }
  return known_[expr] = range;
}

ValueRange ValueRanges::of_variable(const ir::Symbol& symbol) const {
  if (const auto fixed = program_.fixed.find(symbol); fixed != program_.fixed.end()) {
    return of_constant(fixed->second);
  }
  for (const auto* ranges : {&sizes_, &indices_}) {
    if (const auto found = ranges->find(symbol); found != ranges->end()) {
      return found->second;
    }
  }
  return of_type(symbol.type());
}

ValueRange ValueRanges::of_operation(const ir::Expr& expr) {
  const Op op = expr.op();
  if (op == Op::Constant) {
    return of_constant(expr);
  }
  if (op == Op::Var) {
    return of_variable(expr.symbol());
  }
  if (expr.type().is_bool()) {
    return of_type(expr.type());
  }
  if (op == Op::Cast && !expr.arg(0).type().is_float()) {
    return of(expr.arg(0));
  }
  if (op == Op::If) {
    return hull(of(expr.arg(1)), of(expr.arg(2)));
  }
  if (op >= Op::Add && op <= Op::ShiftRight) {
    return combine(op, of(expr.arg(0)), of(expr.args().back()), expr.type());
  }
  if (is_position_of_best(expr)) {
    return hull({-1, -1}, {of(expr.arg(1)).least, of(expr.arg(2)).greatest - 1});
  }
  if (const std::optional<ir::Binder> range = searched_range(expr)) {
    const ValueRange begin = of(range->begin);
    return {begin.least, std::max(begin.greatest, of(range->end).greatest)};
  }
  const ir::Expr definition = op == Op::Access ? definition_of(expr) : ir::Expr();
  return definition ? of(definition) : of_type(expr.type());
}

bool ValueRanges::is_uniform(const ir::Expr& expr) {
  if (expr->reads_memory || expr.op() == Op::Reduce) {
    return false;
  }
  if (expr.op() == Op::Var) {
    return sizes_.contains(expr.symbol()) || program_.tensors.contains(expr.symbol());
  }
  if (const auto found = uniform_.find(expr); found != uniform_.end()) {
    return found->second;
  }
  const bool uniform =
      std::ranges::all_of(expr.args(), [&](const ir::Expr& arg) { return is_uniform(arg); });
  return uniform_[expr] = uniform;
}

bool is_position_of_best(const ir::Expr& expr) {
  const auto reducer = static_cast<ir::Reducer>(expr->integer);
  return expr.op() == Op::Reduce &&
         (reducer == ir::Reducer::ArgMax || reducer == ir::Reducer::ArgMin);
}

}  // namespace weft::frontend
