#include "ir/index/simplify.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "ir/index/arithmetic.h"
#include "ir/index/inequality.h"

namespace weft::ir {
namespace {

/// Each side of a condition is simplified afresh under that condition. Past this many in one
/// expression they share their results, so that a DAG does not cost its tree size.
constexpr int max_contexts = 512;
constexpr size_t max_extremum_operands = 12;

bool is_sum(const Expr& expr) {
  return expr.type() == Scalar::Index && (expr.op() == Op::Add || expr.op() == Op::Sub ||
                                          expr.op() == Op::Mul || expr.op() == Op::Neg);
}

Op dual(Op extremum) {
  return extremum == Op::Min ? Op::Max : Op::Min;
}

/// The operands of a nest of `op`, Min or Max, seeing through `c + op(a, b)` and `c - dual(a, b)`.
void gather_operands(Op op, const Polynomial& value, std::vector<Polynomial>& operands) {
  for (const Polynomial::Term& term : value.terms()) {
    const Expr& atom = term.atoms.front();
    if (term.atoms.size() == 1 && atom.op() == (term.coefficient > 0 ? op : dual(op)) &&
        operands.size() + atom->depth < max_extremum_operands + 4) {
      const Polynomial rest = value - Polynomial(term);
      gather_operands(op, rest + Polynomial(atom.arg(0)) * term.coefficient, operands);
      gather_operands(op, rest + Polynomial(atom.arg(1)) * term.coefficient, operands);
      return;
    }
  }
  operands.push_back(value);
}

/// `value` as `divisor * quotient + remainder`, with all that can be moved in the quotient.
std::pair<Polynomial, Polynomial> divide(const Polynomial& value, int64_t divisor) {
  Polynomial quotient(floor_divide(value.constant(), divisor));
  for (const Polynomial::Term& term : value.terms()) {
    if (term.coefficient % divisor == 0) {
      quotient = quotient + Polynomial(Polynomial::Term{term.atoms, term.coefficient / divisor});
    }
  }
  return {quotient, value - quotient * divisor};
}

class Simplifier {
 public:
  explicit Simplifier(Facts& facts) : facts_(facts) {}

  Expr operator()(const Expr& expr) {
    // A search may later be moved to where fewer facts hold.
    if (expr.args().empty() || expr.op() == Op::Position) {
      return expr;
    }
    if (const auto found = done_.find(expr); found != done_.end()) {
      return found->second;
    }
    Expr result = visit(expr);
    done_.emplace(expr, result);
    return result;
  }

 private:
  Expr visit(const Expr& expr) {
    const Op op = expr.op();
    if ((op == Op::If || op == Op::And || op == Op::Or) && !expr.arg(0).type().is_vector()) {
      return lazy(expr);
    }
    if (is_sum(expr) && expr->tree_size < 512) {
      return Polynomial(simplify_atoms(expr)).to_expr();
    }
    std::vector<Expr> args;
    args.reserve(expr.args().size());
    for (const Expr& arg : expr.args()) {
      args.push_back((*this)(arg));
    }
    const Expr node = with_args(expr, std::move(args));
    return node.type().is_vector() ? node : scalar(node);
  }

  /// Leaves the inner sums alone, since the whole is about to be normalized.
  Expr simplify_atoms(const Expr& expr) {
    if (!is_sum(expr)) {
      return (*this)(expr);
    }
    std::vector<Expr> args;
    for (const Expr& arg : expr.args()) {
      args.push_back(simplify_atoms(arg));
    }
    return with_args(expr, std::move(args));
  }

  Expr under(const Expr& condition, bool truth, const Expr& expr) {
    if (expr.args().empty() || !constrains_indices(condition) || --contexts_left_ < 0) {
      return (*this)(expr);
    }
    const Facts::Scope scope(facts_);
    facts_.assume(condition, truth);
    auto outer = std::exchange(done_, {});
    Expr result = (*this)(expr);
    done_ = std::move(outer);
    return result;
  }

  Expr lazy(const Expr& expr) {
    const Expr condition = (*this)(expr.arg(0));
    const auto known = as_integer(condition);
    if (expr.op() == Op::And) {
      return known == 0 ? condition : both(condition, under(condition, true, expr.arg(1)));
    }
    if (expr.op() == Op::Or) {
      return known == 1 ? condition : either(condition, under(condition, false, expr.arg(1)));
    }
    if (known) {
      return (*this)(expr.arg(*known != 0 ? 1 : 2));
    }
    Expr then_value = under(condition, true, expr.arg(1));
    const Expr else_value = under(condition, false, expr.arg(2));
    return then_value == else_value ? then_value
                                    : with_args(expr, {condition, then_value, else_value});
  }

  Expr scalar(const Expr& node) {
    const Op op = node.op();
    if (op == Op::Not) {
      const Expr& inner = node.arg(0);
      const auto flipped = is_index_comparison(inner) ? implied_inequalities(inner, false)
                                                      : std::vector<Polynomial>();
      return flipped.size() == 1 ? as_condition(flipped[0]) : negation(inner);
    }
    if (op == Op::Select && as_integer(node.arg(0))) {
      return node.arg(node.arg(0)->integer != 0 ? 1 : 2);
    }
    if (op == Op::Cast) {
      return conversion(node);
    }
    if (node.arg(0).type() != Scalar::Index) {
      return node;
    }
    if (op == Op::InRange) {
      const bool inside = facts_.proves_non_negative(Polynomial(node.arg(0))) &&
                          facts_.proves_less_equal(node.arg(0) + 1, node.arg(1));
      return inside ? boolean(true) : node;
    }
    if (op == Op::Min || op == Op::Max) {
      return extremum(op, node.arg(0), node.arg(1));
    }
    if (op == Op::FloorDiv || op == Op::Mod) {
      return division(node);
    }
    if (is_sum(node)) {
      return Polynomial(node).to_expr();
    }
    return is_index_comparison(node) ? comparison(node) : node;
  }

  static Expr conversion(const Expr& node) {
    const Expr& value = node.arg(0);
    const bool wide = node.type() == Scalar::Index || node.type() == Scalar::I64;
    if (wide && as_integer(value)) {
      return constant(node.type(), value->integer);
    }
    const bool round_trip = node.type() == Scalar::Index && value.op() == Op::Cast &&
                            value.type() == Scalar::I64 && value.arg(0).type() == Scalar::Index;
    return round_trip ? value.arg(0) : node;
  }

  Expr extremum(Op op, const Expr& a, const Expr& b) {
    std::vector<Polynomial> operands;
    gather_operands(op, Polynomial(a), operands);
    gather_operands(op, Polynomial(b), operands);
    const auto beats = [&](const Polynomial& winner, const Polynomial& loser) {
      return facts_.proves_non_negative(op == Op::Min ? loser - winner : winner - loser);
    };
    std::vector<Polynomial> kept;
    for (const Polynomial& operand : operands) {
      if (std::ranges::none_of(kept, [&](const auto& other) { return beats(other, operand); })) {
        std::erase_if(kept, [&](const auto& other) { return beats(operand, other); });
        kept.push_back(operand);
      }
    }
    std::vector<Expr> sorted;
    sorted.reserve(kept.size());
    for (const Polynomial& operand : kept) {
      sorted.push_back(operand.to_expr());
    }
    std::ranges::sort(sorted, atom_before);
    return std::accumulate(
        sorted.begin() + 1, sorted.end(), sorted.front(),
        [&](const Expr& left, const Expr& right) { return make(op, {left, right}); });
  }

  Expr division(const Expr& node) {
    const bool is_quotient = node.op() == Op::FloorDiv;
    const Polynomial dividend(node.arg(0));
    const auto divisor = as_integer(node.arg(1));
    if (divisor == 0) {
      return index_constant(0);
    }
    if (divisor && *divisor < 0) {
      const Expr mirrored = division(make(node.op(), {node.arg(0) * -1, node.arg(1) * -1}));
      return is_quotient ? mirrored : mirrored * -1;
    }
    const auto [quotient, remainder] =
        divisor ? divide(dividend, *divisor) : std::pair(Polynomial(), dividend);
    if (facts_.proves_non_negative(remainder) &&
        facts_.proves_non_negative(Polynomial(node.arg(1)) - remainder - 1)) {
      return (is_quotient ? quotient : remainder).to_expr();
    }
    if (!divisor || !is_quotient) {
      return make(node.op(), {remainder.to_expr(), node.arg(1)});
    }
    const int64_t common = std::gcd(remainder.content(), *divisor);
    return quotient.to_expr() +
           floor_divide(remainder.floor_divided(common).to_expr(), *divisor / common);
  }

  Expr comparison(const Expr& node) {
    if (node.op() == Op::Equal || node.op() == Op::NotEqual) {
      const Polynomial excess = Polynomial(node.arg(0)) - Polynomial(node.arg(1));
      if (facts_.proves_non_negative(excess - 1) || facts_.proves_non_negative(excess * -1 - 1)) {
        return boolean(node.op() == Op::NotEqual);
      }
      if (facts_.proves_non_negative(excess) && facts_.proves_non_negative(excess * -1)) {
        return boolean(node.op() == Op::Equal);
      }
      return node;
    }
    const Polynomial inequality = implied_inequalities(node).front();
    if (facts_.proves_non_negative(inequality)) {
      return boolean(true);
    }
    return facts_.proves_non_negative(inequality * -1 - 1) ? boolean(false)
                                                           : as_condition(inequality);
  }

  Facts& facts_;
  std::unordered_map<Expr, Expr, ExprHash> done_;
  int contexts_left_ = max_contexts;
};

}  // namespace

Expr simplify(const Expr& expr, Facts& facts) {
  return expr ? Simplifier(facts)(expr) : expr;
}

Expr simplify(const Expr& expr) {
  Facts nothing;
  return simplify(expr, nothing);
}

}  // namespace weft::ir
