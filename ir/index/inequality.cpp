#include "ir/index/inequality.h"

#include "ir/index/arithmetic.h"
#include "ir/traverse.h"

namespace weft::ir {
namespace {

/// Conditions may be large DAGs; only this much of one is looked at.
constexpr int max_condition_nodes = 256;
constexpr size_t max_conjuncts = 16;

void gather(const Expr& condition, bool truth, int& budget, std::vector<Polynomial>& found) {
  const Op op = condition.op();
  if (--budget < 0) {
    return;
  }
  if (op == Op::Not) {
    gather(condition.arg(0), !truth, budget, found);
  } else if (op == (truth ? Op::And : Op::Or)) {
    gather(condition.arg(0), truth, budget, found);
    gather(condition.arg(1), truth, budget, found);
  } else if (is_index_comparison(condition)) {
    const Polynomial excess = Polynomial(condition.arg(0)) - Polynomial(condition.arg(1));
    if (op == (truth ? Op::Equal : Op::NotEqual)) {
      found.insert(found.end(), {excess, excess * -1});
    } else if (op != Op::Equal && op != Op::NotEqual) {
      const bool greater = (op == Op::Greater || op == Op::GreaterEqual) == truth;
      const bool strictly = (op == Op::Greater || op == Op::Less) == truth;
      found.push_back(excess * (greater ? 1 : -1) - (strictly ? 1 : 0));
    }
  }
}

}  // namespace

bool is_index_comparison(const Expr& expr) {
  return is_comparison(expr.op()) && expr.arg(0).type() == Scalar::Index && !expr->reads_memory;
}

bool constrains_indices(const Expr& condition) {
  bool found = false;
  walk(condition, [&](const Expr& node) {
    found = found || is_index_comparison(node);
    return node.op() == Op::And || node.op() == Op::Or || node.op() == Op::Not;
  });
  return found;
}

std::vector<Polynomial> implied_inequalities(const Expr& condition, bool truth) {
  std::vector<Polynomial> found;
  int budget = max_condition_nodes;
  gather(condition, truth, budget, found);
  return found;
}

std::vector<Polynomial> conjuncts(const Polynomial& inequality) {
  std::vector<Polynomial> parts{inequality};
  for (size_t i = 0; i < parts.size() && parts.size() < max_conjuncts;) {
    const Polynomial part = parts[i];
    const size_t count = parts.size();
    for (const Polynomial::Term& term : part.terms()) {
      const Expr& atom = term.atoms.front();
      if (term.atoms.size() == 1 && atom.op() == (term.coefficient > 0 ? Op::Min : Op::Max)) {
        const Polynomial rest = part - Polynomial(term);
        parts[i] = rest + Polynomial(atom.arg(0)) * term.coefficient;
        parts.push_back(rest + Polynomial(atom.arg(1)) * term.coefficient);
        break;
      }
    }
    i += parts.size() == count ? 1 : 0;
  }
  return parts;
}

Expr as_condition(const Polynomial& inequality) {
  if (inequality.is_constant()) {
    return boolean(inequality.constant() >= 0);
  }
  const Polynomial reduced = inequality.floor_divided(inequality.content());
  Polynomial small;
  Polynomial large;
  for (const Polynomial::Term& term : reduced.terms()) {
    if (term.coefficient > 0) {
      large = large + Polynomial(term);
    } else {
      small = small - Polynomial(term);
    }
  }
  const int64_t slack = reduced.constant();
  if (slack == -1) {
    return less(small.to_expr(), large.to_expr());
  }
  return slack < 0 ? less_equal((small - slack).to_expr(), large.to_expr())
                   : less_equal(small.to_expr(), (large + slack).to_expr());
}

std::optional<Solution> solve(const Polynomial& inequality, const Symbol& variable) {
  const auto parts = inequality.linear_in(variable);
  const int64_t slope = parts ? parts->coefficient.as_constant().value_or(0) : 0;
  if (!parts || slope == 0) {
    return std::nullopt;
  }
  if (slope > 0) {
    return Solution{false, ceil_divide((parts->rest * -1).to_expr(), slope)};
  }
  return Solution{true, floor_divide((parts->rest - slope).to_expr(), -slope)};
}

}  // namespace weft::ir
