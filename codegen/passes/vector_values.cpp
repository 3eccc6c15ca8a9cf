#include "codegen/passes/vector_values.h"

#include <algorithm>
#include <utility>

#include "ir/index/arithmetic.h"
#include "ir/index/inequality.h"
#include "ir/index/polynomial.h"
#include "ir/traverse.h"

namespace weft::codegen {
namespace {

using namespace ir;

Expr lanes_of_both(const Expr& a, const Expr& b) {
  if (a && b) {
    return make(Op::BitAnd, {a, b});
  }
  return a ? a : b;
}

}  // namespace

Expr Mask::whole() const {
  return lanes_of_both(bounds, conditions);
}

Mask Mask::under(const Expr& condition) const {
  return {bounds, lanes_of_both(conditions, condition)};
}

Expr any_lane(const Expr& mask) {
  return vector_reduce(Op::BitOr, mask);
}

VectorValues::VectorValues(Symbol index, int lanes, const Buffers& buffers)
    : index_(std::move(index)), lanes_(lanes), buffers_(buffers) {}

Expr VectorValues::of(const Expr& expr, const Mask& mask) {
  done_.clear();
  return under(expr, mask);
}

Expr VectorValues::vector_of(const Expr& expr, const Mask& mask) {
  return broadcast(of(expr, mask), lanes_);
}

Symbol VectorValues::widen(const Symbol& variable) {
  return variables_[variable] = Symbol(variable.name(), variable.type().with_lanes(lanes_));
}

SpareLanes VectorValues::spare_lanes(const Symbol& buffer, const Expr& vector_index) const {
  const auto found = buffers_.find(buffer);
  const bool is_row = vector_index.op() == Op::Ramp && as_integer(vector_index.arg(1)) == 1;
  return found != buffers_.end() && is_row ? found->second : SpareLanes::None;
}

bool VectorValues::varies(const Expr& expr) const {
  return uses(expr, index_) || std::ranges::any_of(variables_, [&](const auto& variable) {
           return uses(expr, variable.first);
         });
}

Expr VectorValues::under(const Expr& expr, const Mask& mask) {
  done_.emplace_back();
  Expr result = visit(expr, mask);
  done_.pop_back();
  return result;
}

/// A value found under fewer conditions serves under more.
Expr VectorValues::visit(const Expr& expr, const Mask& mask) {
  for (const Done& done : done_) {
    if (const auto found = done.find(expr); found != done.end()) {
      return found->second;
    }
  }
  Expr result = convert(expr, mask);
  (expr->reads_memory ? done_.back() : done_.front()).emplace(expr, result);
  return result;
}

Expr VectorValues::convert(const Expr& expr, const Mask& mask) {
  const Op op = expr.op();
  if (!varies(expr)) {
    // The lanes that lead here may be none, and then the read may not be safe.
    const bool needs_a_lane = mask.conditions && expr->reads_memory;
    return needs_a_lane ? make(Op::If, {any_lane(mask.whole()), expr, constant(expr.type(), 0)})
                        : expr;
  }
  if (expr.type() == Scalar::Index) {
    if (Expr line = as_ramp(expr, mask)) {
      return line;
    }
  }
  if (op == Op::Var || op == Op::Read) {
    return op == Op::Var ? var(widened(expr.symbol())) : read(widened(expr.symbol()));
  }
  if (op == Op::If || op == Op::And || op == Op::Or) {
    return choice(expr, mask);
  }
  if (op == Op::Load) {
    return load_lanes(expr, mask);
  }
  if (Expr simple = lane_comparison(expr)) {
    return simple;
  }
  ExprNode node = *expr.get();
  node.type = node.type.with_lanes(lanes_);
  for (Expr& arg : node.args) {
    arg = broadcast(visit(arg, mask), lanes_);
  }
  return Expr(std::move(node));
}

Expr VectorValues::as_ramp(const Expr& expr, const Mask& mask) {
  const auto parts = Polynomial(expr).linear_in(index_);
  if (!parts) {
    return as_pattern(expr, mask);
  }
  const Expr base = parts->rest.to_expr();
  const Expr stride = parts->coefficient.to_expr();
  return varies(base) || varies(stride) ? Expr()
                                        : ramp(visit(base, mask), visit(stride, mask), lanes_);
}

/// A base and constant offsets from it, such as `lane // 4 * 4`, which a load makes by shuffles.
Expr VectorValues::as_pattern(const Expr& expr, const Mask& mask) {
  const Polynomial whole(expr);
  Polynomial offsets;
  for (const Polynomial::Term& term : whole.terms()) {
    const Expr part = Polynomial(term).to_expr();
    if (varies(part) && (part->reads_memory || free_variables(part) != std::set{index_})) {
      return {};
    }
    offsets = varies(part) ? offsets + Polynomial(term) : offsets;
  }
  if (offsets == whole) {
    return {};
  }
  return make(Op::Add, {broadcast(visit((whole - offsets).to_expr(), mask), lanes_),
                        visit(offsets.to_expr(), mask)});
}

/// `lane < n` and `n < lane`, which are cheap in narrow lanes.
Expr VectorValues::lane_comparison(const Expr& expr) const {
  const auto implied = is_index_comparison(expr) && expr.op() != Op::Equal
                           ? implied_inequalities(expr)
                           : std::vector<Polynomial>();
  const auto solution = implied.size() == 1 ? solve(implied.front(), index_) : std::nullopt;
  if (!solution || varies(solution->bound)) {
    return {};
  }
  const Expr below =
      less(ramp(index_constant(0), index_constant(1), lanes_), broadcast(solution->bound, lanes_));
  return solution->is_end ? below : make(Op::Not, {below});
}

Expr VectorValues::choice(const Expr& expr, const Mask& mask) {
  const Expr condition = visit(expr.arg(0), mask);
  const Expr then_value = expr.op() == Op::Or ? boolean(true) : expr.arg(1);
  const Expr else_value = expr.op() == Op::And ? boolean(false) : expr.args().back();
  const bool by_lane = condition.type().is_vector();
  const Expr a = broadcast(under(then_value, by_lane ? mask.under(condition) : mask), lanes_);
  const Expr b =
      broadcast(under(else_value, by_lane ? mask.under(make(Op::Not, {condition})) : mask), lanes_);
  if (by_lane && expr.op() != Op::If) {
    return expr.op() == Op::And ? make(Op::BitAnd, {condition, a})
                                : make(Op::BitOr, {condition, b});
  }
  return make(by_lane ? Op::Select : Op::If, {condition, a, b});
}

Expr VectorValues::load_lanes(const Expr& expr, const Mask& mask) {
  const Expr index = broadcast(visit(expr.arg(0), mask), lanes_);
  const bool all_exist = spare_lanes(expr.symbol(), index) != SpareLanes::None;
  return load(expr.symbol(), index, all_exist ? Expr() : mask.whole());
}

}  // namespace weft::codegen
