#include "schedule/recurrence/index_sets.h"

#include <algorithm>

#include "ir/index/arithmetic.h"
#include "ir/index/data_range.h"
#include "ir/index/inequality.h"
#include "ir/index/simplify.h"
#include "ir/traverse.h"
#include "schedule/index_form.h"

namespace weft::schedule {
namespace {

using namespace ir;

/// Past these, knowing less is better than waiting.
constexpr int max_context_pieces = 12;
constexpr int max_value_pieces = 16;
constexpr int max_pieces = 32;
constexpr uint32_t max_condition_size = 2000;

bool is_saturation(const Expr& expr, Op op) {
  return expr.op() == op && std::abs(as_integer(expr.arg(1)).value_or(0)) == saturated_index;
}

}  // namespace

IndexSets::IndexSets(const Pipeline& pipeline) {
  for (const Stage& stage : pipeline.stages) {
    for_each_expr(stage, [&](const Expr& expr) {
      walk(expr, [&](const Expr& node) {
        if (node.op() == Op::Var && node.type() == Scalar::Index) {
          bounded_.insert(node.symbol());
        }
        return true;
      });
    });
  }
  find_context(pipeline.program);
}

void IndexSets::find_context(const Program& program) {
  Scope nothing;
  IndexForm form(program);
  context_ = solver_.everything();
  const auto add = [&](const Set& fact) {
    const Set narrower = (context_ & fact).coalesced();
    if (narrower.is_known() && narrower.pieces() <= max_context_pieces) {
      context_ = narrower;
    }
    solver_.start_query();
  };
  for (const auto& [symbol, tensor] : program.tensors) {
    for (const Expr& extent : tensor.shape) {
      add(non_negative(form.index(extent), nothing));
    }
  }
  for (const Requirement& requirement : program.requirements) {
    const Expr condition = form.value(substitute(requirement.condition, program.fixed));
    add(where(simplify(condition), true, nothing));
  }
}

Affine IndexSets::value(const Expr& expr, Scope& scope) {
  if (const auto found = scope.values.find(expr); found != scope.values.end()) {
    return found->second;
  }
  Affine result = translate(expr, scope);
  if (result.pieces() > max_value_pieces) {
    result = unknown(expr, scope);
  }
  return scope.values.emplace(expr, result).first->second;
}

Affine IndexSets::translate(const Expr& expr, Scope& scope) {
  const auto operand = [&](size_t position) { return value(expr.arg(position), scope); };
  switch (expr.op()) {
    case Op::Constant:
      return constant(expr->integer);
    case Op::Var:
      return scope.indices.contains(expr.symbol()) ? scope.indices.at(expr.symbol())
                                                   : unknown(expr, scope);
    case Op::Add:
      return operand(0) + operand(1);
    case Op::Sub:
      return operand(0) - operand(1);
    case Op::Neg:
      return -operand(0);
    case Op::Mul:
      return product(expr, scope);
    case Op::Min:
      return operand(0).min(operand(1));
    case Op::Max:
      return operand(0).max(operand(1));
    case Op::FloorDiv:
    case Op::Mod:
      return division(expr, scope);
    case Op::If:
    case Op::Select: {
      // A variable, since both sides remain possible if the condition is not affine.
      const Affine either = fresh();
      return either.where((where(expr.arg(0), true, scope) & either.equals(operand(1))) |
                          (where(expr.arg(0), false, scope) & either.equals(operand(2))));
    }
    default: {
      const Expr exact = expr.op() == Op::Cast ? without_saturation(expr.arg(0)) : Expr();
      return exact ? value(exact, scope) : unknown(expr, scope);
    }
  }
}

/// An I64 expression as an Index, if it is only sums of variables that cannot be huge.
Expr IndexSets::without_saturation(const Expr& expr) const {
  if (expr.type() != Scalar::I64 || expr->tree_size > 16) {
    return {};
  }
  if (is_saturation(expr, Op::Max) || is_saturation(expr, Op::Min)) {
    return without_saturation(expr.arg(0));
  }
  if (expr.op() == Op::Cast && expr.arg(0).op() == Op::Var && expr.arg(0).type() == Scalar::Index) {
    return expr.arg(0);
  }
  if (expr.op() == Op::Var) {
    return bounded_.contains(expr.symbol()) ? index_var(expr.symbol()) : Expr();
  }
  if (expr.op() == Op::Constant) {
    return expr->integer / max_extent == 0 ? index_constant(expr->integer) : Expr();
  }
  if (expr.op() != Op::Add && expr.op() != Op::Sub) {
    return {};
  }
  const Expr a = without_saturation(expr.arg(0));
  const Expr b = without_saturation(expr.arg(1));
  return a && b ? make(expr.op(), {a, b}) : Expr();
}

Affine IndexSets::product(const Expr& expr, Scope& scope) {
  for (const size_t side : {0, 1}) {
    if (const auto factor = as_integer(expr.arg(side))) {
      return value(expr.arg(1 - side), scope) * *factor;
    }
  }
  const Affine a = value(expr.arg(0), scope);
  const Affine b = value(expr.arg(1), scope);
  const Affine result = unknown(expr, scope);
  const Affine zero = constant(0);
  const Set of_positive = (zero < a) & (zero < b) & (a + b <= result + constant(1));
  const Set of_zero = (a.equals(zero) | b.equals(zero)) & result.equals(zero);
  return result.where(of_positive | of_zero | (a < zero) | (b < zero));
}

Affine IndexSets::division(const Expr& expr, Scope& scope) {
  const Affine dividend = value(expr.arg(0), scope);
  if (const auto divisor = as_integer(expr.arg(1))) {
    if (*divisor == 0) {
      return constant(0);
    }
    const Affine quotient = dividend.floor_divided(*divisor);
    return expr.op() == Op::FloorDiv ? quotient : dividend - quotient * *divisor;
  }
  const Expr key = make(Op::FloorDiv, expr.args());
  if (!scope.divisions.contains(key)) {
    const Affine divisor = value(expr.arg(1), scope);
    const Affine quotient = unknown(key, scope);
    const Affine remainder = unknown(make(Op::Mod, expr.args()), scope);
    const Affine zero = constant(0);
    const Set small = quotient.equals(zero) & remainder.equals(dividend);
    const Set large =
        (zero < quotient) & (quotient + divisor + remainder <= dividend + constant(1));
    const Set negative = (quotient < zero) & (dividend < zero);
    const Set known = ((zero <= remainder) & (remainder < divisor) & (small | large | negative)) |
                      (divisor <= zero);
    scope.divisions[key] = {dividend, divisor, quotient.where(known), remainder.where(known)};
  }
  const Scope::Division& parts = scope.divisions.at(key);
  return expr.op() == Op::FloorDiv ? parts.quotient : parts.remainder;
}

Affine IndexSets::unknown(const Expr& expr, const Scope& scope) {
  const bool is_uniform = !expr->reads_memory && std::ranges::none_of(scope.indices, [&](auto& i) {
    return uses(expr, i.first);
  });
  const Variable variable = is_uniform ? parameters_.try_emplace(expr, next_).first->second : next_;
  next_ += variable == next_ ? 1 : 0;
  if (is_uniform) {
    uniform_.insert(variable);
  }
  const Affine result = solver_.variable(variable);
  const auto range = expr.op() == Op::Cast ? data_range(expr) : std::nullopt;
  return range ? result.where((constant(range->least) <= result) &
                              (result <= constant(range->greatest)))
               : result;
}

Set IndexSets::where(const Expr& condition, bool truth, Scope& scope) {
  const auto operand = [&](size_t position, bool wanted) {
    return where(condition.arg(position), wanted, scope);
  };
  const Op op = condition.op();
  if (condition->tree_size > max_condition_size) {
    return solver_.everything();
  }
  if (op == Op::Constant) {
    return (condition->integer != 0) == truth ? solver_.everything() : solver_.nothing();
  }
  if (op == Op::Not) {
    return operand(0, !truth);
  }
  if (op == Op::And || op == Op::BitAnd || op == Op::Or || op == Op::BitOr) {
    const bool needs_both = (op == Op::And || op == Op::BitAnd) == truth;
    return needs_both ? operand(0, truth) & operand(1, truth)
                      : operand(0, truth) | operand(1, truth);
  }
  if (op == Op::If || op == Op::Select) {
    return (operand(0, true) & operand(1, truth)) | (operand(0, false) & operand(2, truth));
  }
  if (op == Op::InRange) {
    const Expr inside = both(less_equal(ir::constant(condition.arg(0).type(), 0), condition.arg(0)),
                             less(condition.arg(0), condition.arg(1)));
    return where(inside, truth, scope);
  }
  return is_comparison(op) ? comparison(condition, truth, scope) : solver_.everything();
}

Set IndexSets::under(const Set& points, const Expr& condition, bool truth, Scope& scope) {
  if (condition.op() == Op::Not) {
    return under(points, condition.arg(0), !truth, scope);
  }
  if (condition.op() == (truth ? Op::And : Op::Or) && condition->tree_size <= max_condition_size) {
    return under(under(points, condition.arg(0), truth, scope), condition.arg(1), truth, scope);
  }
  solver_.start_query();
  const Set narrower = (points & where(condition, truth, scope)).coalesced();
  return narrower.is_known() && narrower.pieces() <= max_pieces ? narrower : points;
}

Set IndexSets::comparison(const Expr& condition, bool truth, Scope& scope) {
  std::vector<Expr> sides = condition.args();
  for (Expr& side : sides) {
    side = side.type() == Scalar::Index ? side : without_saturation(side);
    if (!side) {
      return solver_.everything();
    }
  }
  const Affine a = value(sides[0], scope);
  const Affine b = value(sides[1], scope);
  switch (condition.op()) {
    case Op::Less:
      return truth ? a < b : b <= a;
    case Op::LessEqual:
      return truth ? a <= b : b < a;
    case Op::Greater:
      return truth ? b < a : a <= b;
    case Op::GreaterEqual:
      return truth ? b <= a : a < b;
    default:
      return (condition.op() == Op::Equal) == truth ? a.equals(b) : (a < b) | (b < a);
  }
}

Set IndexSets::non_negative(const Expr& value, Scope& scope) {
  Set result = solver_.everything();
  for (const Polynomial& part : conjuncts(Polynomial(value))) {
    result = result & (constant(0) <= this->value(part.to_expr(), scope));
  }
  return result;
}

Set IndexSets::within(const Affine& value, const Interval& range, Scope& scope) {
  // As inequalities, a `min` or a `max` in a bound makes no pieces.
  const Symbol inside("inside", Scalar::Index);
  scope.indices[inside] = value;
  Set result = solver_.everything();
  if (range.begin) {
    result = result & non_negative(var(inside) - range.begin, scope);
  }
  if (range.end) {
    result = result & non_negative(range.end - var(inside) - 1, scope);
  }
  scope.indices.erase(inside);
  return result;
}

Set IndexSets::elements(const Box& box, Part part) {
  const auto is_same = [](const Interval& a, const Interval& b) {
    return a.begin == b.begin && a.end == b.end;
  };
  for (const KnownBox& known : boxes_) {
    if (known.part == part && std::ranges::equal(known.box, box, is_same)) {
      return known.elements;
    }
  }
  Scope nothing;
  Set result = solver_.everything();
  for (size_t d = 0; d < box.size(); ++d) {
    result = result & within(subscript(part, d), box[d], nothing);
  }
  if (result.is_known() &&
      std::ranges::all_of(result.variables(), [&](Variable one) { return is_lasting(one); })) {
    boxes_.push_back({box, part, result});
  }
  return result;
}

Set IndexSets::bind(const Binder& binder, Scope& scope) {
  const Affine index = fresh();
  Set range = within(index, {binder.begin, binder.end}, scope);
  // Two reductions may share an index, so what was made of its last value has to go.
  std::erase_if(scope.values, [&](const auto& entry) { return uses(entry.first, binder.index); });
  std::erase_if(scope.divisions, [&](const auto& one) { return uses(one.first, binder.index); });
  scope.indices[binder.index] = index;
  return range;
}

Set IndexSets::agreement(const Scope& first, const Scope& second) const {
  Set result = solver_.everything();
  for (const auto& [key, a] : first.divisions) {
    const auto found = second.divisions.find(key);
    if (found == second.divisions.end()) {
      continue;
    }
    const Scope::Division& b = found->second;
    const auto before = [](const Scope::Division& x, const Scope::Division& y) {
      return (x.dividend < y.dividend) &
             ((x.quotient < y.quotient) |
              (x.quotient.equals(y.quotient) & (x.remainder < y.remainder)));
    };
    const Set same = a.dividend.equals(b.dividend) & a.quotient.equals(b.quotient) &
                     a.remainder.equals(b.remainder);
    const Set unrelated =
        (a.divisor < b.divisor) | (b.divisor < a.divisor) | (a.divisor <= constant(0));
    result = result & (before(a, b) | before(b, a) | same | unrelated);
  }
  return result;
}

bool IndexSets::is_lasting(Variable variable) const {
  return variable < subscript_of(Part::Overwriter, max_rank) || uniform_.contains(variable);
}

std::map<Variable, Symbol> IndexSets::named_parameters() const {
  std::map<Variable, Symbol> named;
  for (const auto& [expr, variable] : parameters_) {
    if (expr.op() == Op::Var) {
      named[variable] = expr.symbol();
    }
  }
  return named;
}

Affine IndexSets::subscript(Part part, size_t dimension) const {
  return solver_.variable(subscript_of(part, dimension));
}

}  // namespace weft::schedule
