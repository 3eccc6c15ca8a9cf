#include "frontend/range/affine_model.h"

#include <algorithm>
#include <utility>

#include "frontend/check/linear_form.h"
#include "frontend/range/set_expressions.h"
#include "ir/traverse.h"

namespace weft::frontend {
namespace {

using ir::Op;
using ir::Scalar;

// Past these, an expression is a variable of its own.
constexpr int most_pieces = 16;
constexpr int most_variables = 32;
constexpr uint32_t largest_multiplied_out = 32;  // Nodes.

constexpr Number largest_useful_limit = 0x1p32L;

void add_factors(const ir::Expr& expr, std::vector<ir::Expr>& factors) {
  if (expr.op() == Op::Mul) {
    add_factors(expr.arg(0), factors);
    add_factors(expr.arg(1), factors);
  } else {
    factors.push_back(expr);
  }
}

}  // namespace

Variable AffineModel::new_variable() {
  variables_.push_back({{}, Meaning::Index});
  return variables_.size() - 1;
}

Variable AffineModel::variable_for(const ir::Expr& expr) {
  const auto [place, is_new] = numbers_.emplace(expr, variables_.size());
  if (is_new) {
    const bool uniform = ranges_.is_uniform(expr);
    const Meaning as_name = uniform ? Meaning::Parameter : Meaning::Index;
    const Meaning otherwise = uniform ? Meaning::Atom : Meaning::Opaque;
    variables_.push_back({ir::cast(Scalar::I64, expr), expr.op() == Op::Var ? as_name : otherwise});
  }
  return place->second;
}

bool AffineModel::has(const Set& set, Meaning wanted) const {
  return std::ranges::any_of(set.variables(), [&](Variable v) { return meaning(v) == wanted; });
}

Set AffineModel::limits(const std::vector<Variable>& variables) {
  Set limits = solver_.everything();
  for (const Variable variable : variables) {
    const auto [least, greatest] = ranges_.of(expr_of(variable));
    const Affine value = solver_.variable(variable);
    if (least >= -largest_useful_limit) {
      limits = limits & (solver_.constant(static_cast<int64_t>(least)) <= value);
    }
    if (greatest <= largest_useful_limit) {
      limits = limits & (value <= solver_.constant(static_cast<int64_t>(greatest)));
    }
  }
  return limits;
}

bool AffineModel::is_modelled(const ir::Expr& expr) {
  return !expr.type().is_float() && ranges_.of(expr).fits(Scalar::I64);
}

std::optional<int64_t> AffineModel::fixed_value(const ir::Expr& expr) {
  const ValueRange range = ranges_.of(expr);
  // An index's range may be one value because it is empty, which its constraints have to show.
  if (range.least != range.greatest || !ranges_.is_uniform(expr) || !range.fits(Scalar::I64)) {
    return std::nullopt;
  }
  return static_cast<int64_t>(range.least);
}

Affine AffineModel::value(const ir::Expr& expr) {
  if (const auto found = values_.find(expr); found != values_.end()) {
    return found->second;
  }
  Affine function = translate(expr);
  if (!function.is_known() || function.pieces() > most_pieces ||
      function.variable_count() > most_variables) {
    function = unknown(expr);
  }
  return values_[expr] = function;
}

/// Gives an unknown function for what is not affine.
Affine AffineModel::translate(const ir::Expr& expr) {
  if (const auto fixed = fixed_value(expr)) {
    return solver_.constant(*fixed);
  }
  const Op op = expr.op();
  if (op == Op::Var) {
    return solver_.variable(variable_for(expr));
  }
  if (op == Op::Access) {
    const ir::Expr definition = ranges_.definition_of(expr);
    return definition ? value(definition) : Affine();
  }
  if (op == Op::If) {
    const Outcomes outcomes = condition(expr.arg(0));
    return value(expr.arg(1)).where(outcomes.yes) | value(expr.arg(2)).where(outcomes.no);
  }
  if (op == Op::Cast && expr.arg(0).type().is_bool()) {
    const Outcomes outcomes = condition(expr.arg(0));
    return solver_.constant(1).where(outcomes.yes) | solver_.constant(0).where(outcomes.no);
  }
  const auto modelled = [&](const ir::Expr& arg) { return is_modelled(arg); };
  if (op > Op::ShiftRight || op == Op::Bitcast || !std::ranges::all_of(expr.args(), modelled) ||
      !ranges_.cannot_wrap(expr)) {
    return {};
  }
  return translate_arithmetic(expr);
}

Affine AffineModel::translate_arithmetic(const ir::Expr& expr) {
  const ir::Expr& a = expr.arg(0);
  const ir::Expr& b = expr.args().back();
  const std::optional<int64_t> by = fixed_value(b);
  const bool is_shift = by && *by >= 0 && *by < std::min(expr.type().bits(), 63);
  const auto remainder = [&](int64_t divisor) {
    return value(a) - value(a).floor_divided(divisor) * divisor;
  };
  switch (expr.op()) {
    case Op::Cast:
      return value(a);
    case Op::Add:
      return value(a) + value(b);
    case Op::Sub:
      return value(a) - value(b);
    case Op::Neg:
      return -value(a);
    case Op::Abs:
      return value(a).max(-value(a));
    case Op::Min:
      return value(a).min(value(b));
    case Op::Max:
      return value(a).max(value(b));
    case Op::Mul:
      return product(a, b);
    case Op::FloorDiv:
      return !by ? Affine() : (*by == 0 ? solver_.constant(0) : value(a).floor_divided(*by));
    case Op::Mod:
      return by && *by != 0 ? remainder(*by) : Affine();
    case Op::ShiftLeft:
      return is_shift ? value(a) * (int64_t{1} << *by) : Affine();
    case Op::ShiftRight:
      return is_shift ? value(a).floor_divided(int64_t{1} << *by) : Affine();
    case Op::BitAnd: {
      const bool is_mask = by && *by >= 0 && *by < largest_useful_limit && (*by & (*by + 1)) == 0;
      return is_mask ? remainder(*by + 1) : Affine();
    }
    default:
      return {};
  }
}

/// Products of sizes are multiplied out, so that `(H - 1) * W + W` is seen to be `H * W`.
Affine AffineModel::product(const ir::Expr& a, const ir::Expr& b) {
  for (const auto& [factor, other] : {std::pair(a, b), std::pair(b, a)}) {
    if (const auto fixed = fixed_value(factor)) {
      return value(other) * *fixed;
    }
  }
  if (!ranges_.is_uniform(a) || !ranges_.is_uniform(b) || a.type() != Scalar::I64 ||
      b.type() != Scalar::I64 || a->tree_size + b->tree_size > largest_multiplied_out) {
    return {};
  }
  for (const auto& [sum, other] : {std::pair(a, b), std::pair(b, a)}) {
    if (!ranges_.cannot_wrap(sum)) {
      continue;
    }
    if (sum.op() == Op::Add || sum.op() == Op::Sub) {
      const Affine second = product(sum.arg(1), other);
      return product(sum.arg(0), other) + (sum.op() == Op::Add ? second : -second);
    }
    if (const auto fixed = sum.op() == Op::Mul ? fixed_value(sum.arg(0)) : std::nullopt) {
      return product(sum.arg(1), other) * *fixed;
    }
  }
  return monomial(a, b);
}

Affine AffineModel::monomial(const ir::Expr& a, const ir::Expr& b) {
  std::vector<ir::Expr> factors;
  add_factors(a, factors);
  add_factors(b, factors);
  std::ranges::sort(factors, [](const auto& x, const auto& y) { return ir::compare(x, y) < 0; });
  ir::Expr sorted = integer(1);
  for (const ir::Expr& factor : factors) {
    sorted = times(sorted, factor);
  }
  Affine result = unknown(sorted);
  if (factors.size() != 2 || ranges_.of(a).least < 0 || ranges_.of(b).least < 0) {
    return result;
  }
  const Affine zero = solver_.constant(0);
  const Affine x = value(a);
  const Affine y = value(b);
  const Set vanishes = (x.equals(zero) | y.equals(zero)) & result.equals(zero);
  return result.where(vanishes |
                      ((zero < x) & (zero < y) & (x + y - solver_.constant(1) <= result)));
}

Affine AffineModel::unknown(const ir::Expr& expr) {
  const Variable variable = variable_for(expr);
  const Affine result = solver_.variable(variable);
  const Affine limited = result.where(limits({variable}));
  const Affine informed = limited.where(facts(expr, result));
  return informed.is_known() && informed.variable_count() <= most_variables ? informed : limited;
}

/// How `result`, which is the value of `expr`, relates to the operands.
Set AffineModel::facts(const ir::Expr& expr, const Affine& result) {
  const Affine zero = solver_.constant(0);
  if (is_position_of_best(expr)) {
    const Affine begin = value(expr.arg(1));
    const Affine end = value(expr.arg(2));
    return ((begin <= result) & (result < end)) |
           ((end <= begin) & result.equals(solver_.constant(-1)));
  }
  if (const std::optional<ir::Binder> range = ranges_.searched_range(expr)) {
    const Affine begin = value(range->begin);
    return (begin <= result) & ((result <= value(range->end)) | result.equals(begin));
  }
  if (expr.op() == Op::Mod && is_modelled(expr.arg(1))) {
    const Affine divisor = value(expr.arg(1));
    return ((zero <= result) & (result < divisor)) | ((divisor < result) & (result <= zero)) |
           (divisor.equals(zero) & result.equals(zero));
  }
  if (expr.op() == Op::BitAnd && expr.type().is_signed()) {
    const Affine mask = value(expr.arg(1));
    return (mask < zero) | ((zero <= result) & (result <= mask));
  }
  return solver_.everything();
}

Outcomes AffineModel::condition(const ir::Expr& expr) {
  if (const auto found = conditions_.find(expr); found != conditions_.end()) {
    return found->second;
  }
  Outcomes outcomes = translate_condition(expr);
  const auto is_usable = [](const Set& set) {
    return set.is_known() && set.pieces() <= most_pieces &&
           std::cmp_less_equal(set.variables().size(), most_variables);
  };
  if (!is_usable(outcomes.yes) || !is_usable(outcomes.no)) {
    const Affine truth = solver_.variable(variable_for(expr));
    outcomes = {truth.equals(solver_.constant(1)), truth.equals(solver_.constant(0))};
  }
  return conditions_[expr] = outcomes;
}

/// Gives unknown sets for what is not affine.
Outcomes AffineModel::translate_condition(const ir::Expr& expr) {
  if (const auto fixed = fixed_value(expr)) {
    return *fixed != 0 ? Outcomes{solver_.everything(), solver_.nothing()}
                       : Outcomes{solver_.nothing(), solver_.everything()};
  }
  const Op op = expr.op();
  if (is_comparison(op) || op == Op::InRange) {
    return compare(expr);
  }
  if (op == Op::Access) {
    const ir::Expr definition = ranges_.definition_of(expr);
    return definition ? condition(definition) : Outcomes();
  }
  if (op != Op::Not && op != Op::And && op != Op::BitAnd && op != Op::Or && op != Op::BitOr &&
      op != Op::If) {
    return {};
  }
  const Outcomes a = condition(expr.arg(0));
  if (op == Op::Not) {
    return {a.no, a.yes};
  }
  const Outcomes b = condition(expr.arg(1));
  if (op == Op::If) {
    const Outcomes c = condition(expr.arg(2));
    return {(a.yes & b.yes) | (a.no & c.yes), (a.yes & b.no) | (a.no & c.no)};
  }
  if (op == Op::And || op == Op::BitAnd) {
    return {a.yes & b.yes, a.no | b.no};
  }
  return {a.yes | b.yes, a.no & b.no};
}

Outcomes AffineModel::compare(const ir::Expr& comparison) {
  const auto is_integer = [&](const ir::Expr& arg) {
    return arg.type().is_integer() && is_modelled(arg);
  };
  if (!std::ranges::all_of(comparison.args(), is_integer)) {
    return {};
  }
  const Affine a = value(comparison.arg(0));
  const Affine b = value(comparison.arg(1));
  switch (comparison.op()) {
    case Op::Less:
      return {a < b, b <= a};
    case Op::LessEqual:
      return {a <= b, b < a};
    case Op::Greater:
      return {b < a, a <= b};
    case Op::GreaterEqual:
      return {b <= a, a < b};
    case Op::Equal:
      return {a.equals(b), (a < b) | (b < a)};
    case Op::NotEqual:
      return {(a < b) | (b < a), a.equals(b)};
    default: {
      const Affine zero = solver_.constant(0);
      return {(zero <= a) & (a < b), (a < zero) | (b <= a)};
    }
  }
}

ir::Expr AffineModel::extreme(const Set& points, const Affine& function, bool greatest) {
  const Variable result = new_variable();
  const Set graph = (points & solver_.variable(result).equals(function)).projected([&](Variable v) {
    return v == result || is_uniform(v);
  });
  return to_expr(graph.extreme(result, greatest), *this);
}

/// The least and the greatest value of `operand`, or just one if it is uniform.
std::vector<ir::Expr> AffineModel::ends(const Set& points, const ir::Expr& operand) {
  if (ranges_.is_uniform(operand)) {
    return {operand};
  }
  std::vector<ir::Expr> ends{extreme(points, value(operand), false),
                             extreme(points, value(operand), true)};
  return ends[0] && ends[1] ? ends : std::vector<ir::Expr>();
}

Set AffineModel::bound_nonaffine_terms(Set points, const ir::Expr& expr) {
  ir::rewrite(expr, [&](const ir::Expr& node) {
    const bool is_product = node.op() == Op::Mul;
    const bool is_monotonic =
        is_product || (node.op() == Op::FloorDiv && ranges_.is_uniform(node.arg(1)));
    const auto found = is_monotonic ? numbers_.find(node) : numbers_.end();
    if (found == numbers_.end() || meaning(found->second) != Meaning::Opaque ||
        node.type() != Scalar::I64 || !ranges_.cannot_wrap(node)) {
      return node;
    }
    const Affine term = solver_.variable(found->second);
    Set above_one = solver_.nothing();
    Set below_one = solver_.nothing();
    const std::vector<ir::Expr> right_ends = ends(points, node.arg(1));
    for (const ir::Expr& a : ends(points, node.arg(0))) {
      for (const ir::Expr& b : right_ends) {
        const Affine corner = is_product ? product(a, b) : value(ir::make(Op::FloorDiv, {a, b}));
        above_one = above_one | (corner <= term);
        below_one = below_one | (term <= corner);
      }
    }
    if (const Set between = above_one & below_one; between.is_surely_inhabited()) {
      points = points & between;
    }
    return node;
  });
  return points;
}

}  // namespace weft::frontend
