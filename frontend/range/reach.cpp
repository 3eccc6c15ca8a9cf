#include "frontend/range/reach.h"

#include <algorithm>
#include <utility>
#include "ir/early_exit.h"

namespace weft::frontend {
namespace {

using ir::Op;

// Past these, a domain gives way to a simpler superset.
constexpr int most_pieces = 24;
constexpr uint32_t most_split_size = 200;
constexpr size_t most_variables = 64;

}  // namespace

bool Reach::mark(const Evaluation& evaluation,
                 const std::function<bool(const ir::Expr&)>& is_wanted) {
  const auto marked = [&](const ir::Expr& expr) { return is_marked(expr); };
  const std::vector<ir::Expr>& nodes = needs_.nodes(evaluation);
  std::for_each(nodes.rbegin(), nodes.rend(), [&](const ir::Expr& node) {
    if (std::ranges::any_of(node.args(), marked) ||
        (node.op() == Op::Access && (is_marked(needs_.unfolded(node)) || is_wanted(node)))) {
      marked_.insert(node.get());
    }
  });
  return std::ranges::any_of(roots(evaluation), marked);
}

void Reach::trace(const Evaluation& evaluation, const Domain& demand, const Visit& visit) {
  if (std::ranges::none_of(roots(evaluation), [&](auto& root) { return is_marked(root); })) {
    return;
  }
  solver_.start_query();
  Domain domain = enter(evaluation.binders, demand);
  if (evaluation.where) {
    reach(evaluation.where, domain);
    domain = under(domain, evaluation.where, true);
  }
  for (const ir::Expr& value : evaluation.values) {
    reach(value, domain);
  }
  for (const ir::Expr& node : needs_.nodes(evaluation)) {
    const auto reached = reached_.extract(node.get());
    if (!reached) {
      continue;
    }
    solver_.start_query();
    reach_operands(node, reached.mapped());
    if (node.op() == Op::Access) {
      visit(node, reached.mapped());
      reach_behind_view(node, reached.mapped());
    }
  }
}

std::vector<Variable> Reach::indices_of(const Evaluation& evaluation) {
  std::vector<Variable> indices;
  for (const ir::Binder& binder : evaluation.binders) {
    indices.push_back(model_.variable_for(ir::var(binder.index)));
  }
  return indices;
}

Set Reach::subscripted(Set points, const std::vector<ir::Expr>& subscripts,
                       const std::vector<Variable>& targets) {
  for (size_t i = 0; i < subscripts.size(); ++i) {
    const Affine subscript = model_.value(subscripts[i]);
    points = model_.bound_nonaffine_terms(points, subscripts[i]) &
             solver_.variable(targets[i]).equals(subscript);
  }
  return points;
}

Set Reach::projected(const Set& points, const std::vector<Variable>& kept) const {
  return points.projected(
      [&](Variable v) { return model_.is_uniform(v) || std::ranges::count(kept, v) > 0; });
}

Domain Reach::joined(const Domain& a, const Domain& b) {
  const bool is_same = a.points.get() == b.points.get();
  return tamed({is_same ? a.points : a.points | b.points, a.is_exact && b.is_exact});
}

Domain Reach::tamed(Domain domain) {
  if (domain.points.pieces() > most_pieces) {
    domain = {domain.points.hull(), false};
  }
  if (!domain.points.is_known()) {
    solver_.start_query();
    return {solver_.everything(), false};
  }
  return domain;
}

void Reach::reach(const ir::Expr& expr, const Domain& domain) {
  if (!is_marked(expr)) {
    return;
  }
  const auto [place, is_new] = reached_.emplace(expr.get(), domain);
  if (!is_new) {
    place->second = joined(place->second, domain);
  }
}

void Reach::reach_operands(const ir::Expr& node, const Domain& domain) {
  const Op op = node.op();
  if (op == Op::Reduce) {
    Domain terms = enter(ir::as_reduction(node).binders, domain);
    terms.is_exact = terms.is_exact && !ir::is_search(node);
    reach(node.args().back(), terms);
    return;
  }
  const bool is_lazy = op == Op::If || op == Op::And || op == Op::Or;
  for (size_t i = 0; i < node.args().size(); ++i) {
    if (is_lazy && i > 0 && is_marked(node.arg(i))) {
      reach(node.arg(i), under(domain, node.arg(0), op != Op::Or && i == 1));
    } else {
      reach(node.arg(i), domain);
    }
  }
}

void Reach::reach_behind_view(const ir::Expr& access, Domain domain) {
  const ir::Expr unfolded = needs_.unfolded(access);
  if (!unfolded) {
    return;
  }
  solver_.start_query();
  for (const Site& site : needs_.sites(access)) {
    domain = restricted(domain, model_.condition(site.condition()).yes);
  }
  reach(unfolded, domain);
}

Domain Reach::enter(const std::vector<ir::Binder>& binders, Domain domain) {
  for (const ir::Binder& binder : binders) {
    if (binder.end) {
      reach(binder.begin, domain);
      reach(binder.end, domain);
      const Affine index = model_.value(ir::var(binder.index));
      domain = restricted(
          domain, (model_.value(binder.begin) <= index) & (index < model_.value(binder.end)));
    }
  }
  return domain;
}

/// Takes a conjunction term by term. Each `x != 0` has two pieces, of which the domain drops one.
Domain Reach::under(const Domain& domain, const ir::Expr& condition, bool truth) {
  if (condition.op() == Op::Not) {
    return under(domain, condition.arg(0), !truth);
  }
  if (condition.op() == (truth ? Op::And : Op::Or) && condition->tree_size <= most_split_size) {
    return under(under(domain, condition.arg(0), truth), condition.arg(1), truth);
  }
  const Outcomes outcomes = model_.condition(condition);
  Domain narrower = restricted(domain, truth ? outcomes.yes : outcomes.no);
  narrower.points = narrower.points.coalesced();
  return narrower;
}

Domain Reach::restricted(const Domain& domain, const Set& condition) {
  Set points = domain.points & condition;
  if (!points.is_known() || points.variables().size() > most_variables) {
    solver_.start_query();
    return {domain.points, false};
  }
  return tamed({std::move(points), domain.is_exact});
}

}  // namespace weft::frontend
