#include "frontend/range/demand.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "frontend/range/verdicts.h"

namespace weft::frontend {
namespace {

using ir::Op;

// Past these, a domain gives way to a simpler superset.
constexpr int most_pieces = 24;
constexpr size_t most_variables = 64;

class DemandTracer {
 public:
  DemandTracer(const ir::Program& program, const Needs& needs, ValueRanges& ranges,
               const ExprSet& open)
      : needs_(needs), open_(open), model_(solver_, ranges), judge_(program, model_) {}

  Verdicts run() {
    const std::vector<Evaluation>& evaluations = needs_.evaluations();
    for (const Evaluation& evaluation : evaluations) {
      mark_relevant(evaluation);
    }
    for (const Evaluation& evaluation : evaluations) {
      if (evaluation.is_recurrent && evaluation.is_on_demand) {
        demands_[evaluation.tensor] = needs_.function(evaluation.tensor) != nullptr
                                          ? std::nullopt
                                          : std::optional(Domain{solver_.everything(), false});
      }
    }
    for (const Evaluation& evaluation : evaluations) {
      mark_relevant(evaluation);
    }
    std::for_each(evaluations.rbegin(), evaluations.rend(),
                  [&](const Evaluation& evaluation) { trace(evaluation); });
    return judge_.finish();
  }

 private:
  bool is_open(const Site& site) const { return open_.contains(site.condition()); }
  bool is_relevant(const ir::Expr& expr) const { return relevant_.contains(expr.get()); }

  /// Only what leads to an open site is worth a set.
  void mark_relevant(const Evaluation& evaluation) {
    const std::vector<ir::Expr>& nodes = needs_.nodes(evaluation);
    std::for_each(nodes.rbegin(), nodes.rend(), [&](const ir::Expr& node) {
      bool relevant = std::ranges::any_of(node.args(), [&](auto& arg) { return is_relevant(arg); });
      if (!relevant && node.op() == Op::Access) {
        relevant =
            demands_.contains(node.symbol()) || is_relevant(needs_.unfolded(node)) ||
            std::ranges::any_of(needs_.sites(node), [&](auto& site) { return is_open(site); });
      }
      if (relevant) {
        relevant_.insert(node.get());
      }
    });
    if (evaluation.is_on_demand && is_relevant(evaluation.values.back())) {
      demands_.emplace(evaluation.tensor, std::nullopt);
    }
  }

  void trace(const Evaluation& evaluation) {
    if (std::ranges::none_of(roots(evaluation), [&](auto& root) { return is_relevant(root); })) {
      return;
    }
    solver_.start_query();
    const std::optional<Domain> demand =
        evaluation.is_on_demand ? demands_.at(evaluation.tensor) : Domain{solver_.everything()};
    if (!demand) {
      return;
    }
    Domain domain = enter(evaluation.binders, *demand);
    if (evaluation.where) {
      reach(evaluation.where, domain);
      domain = restricted(domain, model_.condition(evaluation.where).yes);
    }
    for (const ir::Expr& value : evaluation.values) {
      reach(value, domain);
    }
    for (const ir::Expr& node : needs_.nodes(evaluation)) {
      if (auto reached = reached_.extract(node.get())) {
        solver_.start_query();
        visit(node, reached.mapped());
      }
    }
  }

  void visit(const ir::Expr& node, const Domain& domain) {
    const Op op = node.op();
    if (op == Op::Reduce) {
      reach(node.args().back(), enter(ir::as_reduction(node).binders, domain));
      return;
    }
    const bool is_lazy = op == Op::If || op == Op::And || op == Op::Or;
    for (size_t i = 0; i < node.args().size(); ++i) {
      if (is_lazy && i > 0 && is_relevant(node.arg(i))) {
        const Outcomes outcomes = model_.condition(node.arg(0));
        reach(node.arg(i), restricted(domain, op == Op::Or || i == 2 ? outcomes.no : outcomes.yes));
      } else {
        reach(node.arg(i), domain);
      }
    }
    if (op == Op::Access) {
      visit_access(node, domain);
    }
  }

  void visit_access(const ir::Expr& access, Domain domain) {
    const std::vector<Site> sites = needs_.sites(access);
    for (const Site& site : sites) {
      if (is_open(site)) {
        solver_.start_query();
        judge_.judge(site, domain);
      }
    }
    solver_.start_query();
    if (const ir::Expr unfolded = needs_.unfolded(access)) {
      for (const Site& site : sites) {
        domain = restricted(domain, model_.condition(site.condition()).yes);
      }
      reach(unfolded, domain);
    } else if (const auto demand = demands_.find(access.symbol()); demand != demands_.end()) {
      const Domain read = elements_read(access, domain);
      demand->second = demand->second ? joined(*demand->second, read) : read;
    }
  }

  /// Over the indices of the definition that `access` reads.
  Domain elements_read(const ir::Expr& access, const Domain& domain) {
    const std::vector<ir::Binder>& binders = needs_.on_demand(access.symbol())->binders;
    std::set<Variable> indices;
    Set points = domain.points;
    for (size_t i = 0; i < binders.size(); ++i) {
      const Variable index = model_.variable_for(ir::var(binders[i].index));
      indices.insert(index);
      const Affine subscript = model_.value(access.arg(i));
      points = model_.bound_nonaffine_terms(points, access.arg(i)) &
               solver_.variable(index).equals(subscript);
    }
    const auto keep = [&](Variable v) { return model_.is_uniform(v) || indices.contains(v); };
    return tamed({points.projected(keep), domain.is_exact && !model_.has(points, Meaning::Opaque)});
  }

  Domain enter(const std::vector<ir::Binder>& binders, Domain domain) {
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

  void reach(const ir::Expr& expr, const Domain& domain) {
    if (!is_relevant(expr)) {
      return;
    }
    const auto [place, is_new] = reached_.emplace(expr.get(), domain);
    if (!is_new) {
      place->second = joined(place->second, domain);
    }
  }

  Domain restricted(const Domain& domain, const Set& condition) {
    Set points = domain.points & condition;
    if (!points.is_known() || points.variables().size() > most_variables) {
      solver_.start_query();
      return {domain.points, false};
    }
    return tamed({std::move(points), domain.is_exact});
  }

  Domain joined(const Domain& a, const Domain& b) {
    const bool is_same = a.points.get() == b.points.get();
    return tamed({is_same ? a.points : a.points | b.points, a.is_exact && b.is_exact});
  }

  Domain tamed(Domain domain) {
    if (domain.points.pieces() > most_pieces) {
      domain = {domain.points.hull(), false};
    }
    if (!domain.points.is_known()) {
      solver_.start_query();
      return {solver_.everything(), false};
    }
    return domain;
  }

  const Needs& needs_;
  const ExprSet& open_;
  Solver solver_;
  AffineModel model_;
  Judge judge_;
  std::unordered_set<const ir::ExprNode*> relevant_;
  /// For each relevant tensor that is evaluated on demand, what its readers so far need of it.
  std::map<ir::Symbol, std::optional<Domain>> demands_;
  /// Where the nodes that are yet to be visited are evaluated.
  std::unordered_map<const ir::ExprNode*, Domain> reached_;
};

}  // namespace

Verdicts judge_by_demand(const ir::Program& program, const Needs& needs, ValueRanges& ranges,
                         const ExprSet& open) {
  return open.empty() ? Verdicts() : DemandTracer(program, needs, ranges, open).run();
}

}  // namespace weft::frontend
