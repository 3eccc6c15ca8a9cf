#include "autosched/query/reduction_plans.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "autosched/query/demand.h"
#include "autosched/query/step_cost.h"
#include "ir/index/arithmetic.h"
#include "schedule/reduction_stages.h"

namespace weft::autosched {
namespace {

using namespace ir;
using schedule::Expansion;
using schedule::Term;

/// What is written wins a close race. The dense scheduler does better with it than a count of
/// operations can show.
constexpr double sparse_margin = 1.1;
constexpr double dense_margin = 1.5;
/// Terms that may cancel are worth it only for a gain that no constant factor explains.
constexpr double cancelling_margin = 4;
constexpr size_t most_planned_terms = 32;
/// Of each term of an expansion.
constexpr size_t most_departures = 4;

double unshared_cost(const Factoring& step, SharedSteps& counted, const SharedSteps& shared) {
  if (step.form && (shared.contains(step.form) || !counted.insert(step.form).second)) {
    return 0;
  }
  double cost = step.cost;
  for (const Factoring& inner : step.inner) {
    cost += unshared_cost(inner, counted, shared);
  }
  return cost;
}

double cost_alone(const Factoring& step) {
  SharedSteps counted;
  return unshared_cost(step, counted, {});
}

size_t complexity_of(const Expr& reduction) {
  const schedule::Contraction contraction = schedule::contraction_of(reduction);
  return contraction.binders.size() + contraction.factors.size();
}

}  // namespace

std::string ReductionPlan::formula() const {
  std::string text;
  for (const auto& [count, steps] : parts) {
    text += count < 0 ? (text.empty() ? "-" : " - ") : text.empty() ? "" : joiner;
    text += (std::abs(count) != 1 ? fmt::format("{} * ", std::abs(count)) : "") + steps.formula;
  }
  return text;
}

std::vector<RankedPlan> ReductionPlanner::ranked(const Context& context, const Expr& reduction,
                                                 const SharedSteps& shared) {
  const double margin = survey_.is_sparse_kernel() ? sparse_margin : dense_margin;
  std::vector<RankedPlan> ranked;
  for (const ReductionPlan& plan : plans_of(context, reduction)) {
    SharedSteps counted;
    double cost = plan.nested_cost;
    for (const ReductionPlan::Part& part : plan.parts) {
      cost += unshared_cost(part.steps, counted, shared);
    }
    const double weight = plan.may_cancel ? cancelling_margin : plan.is_rewritten() ? margin : 1;
    ranked.push_back({&plan, cost, cost * weight});
  }
  std::ranges::stable_sort(ranked, {}, &RankedPlan::score);
  return ranked;
}

const std::vector<ReductionPlan>& ReductionPlanner::plans_of(const Context& context,
                                                             const Expr& reduction) {
  const Expr key = make(Op::If, {context.mask, reduction, boolean(context.is_stored)});
  if (const auto found = known_.find(key); found != known_.end()) {
    return found->second;
  }
  std::vector<ReductionPlan> plans;
  const schedule::Draft& draft = survey_.draft();
  if (!draft.obstacle_to_rewriting(reduction).empty()) {
    return known_[key] = {as_written(context, reduction)};
  }
  add_plans(context, {{1, reduction}}, std::nullopt, plans);
  if (std::ranges::none_of(as_reduction(reduction).binders, schedule::is_from_data)) {
    const std::set<std::string> taken = draft.names_around(context.definition, reduction);
    size_t complexity = complexity_of(reduction);
    for (const Expansion how : {Expansion::Flatten, Expansion::MultiplyOut}) {
      const auto terms = expanded(reduction, how, taken);
      // Dense kernels are written to be stable, as a variance is, and f32 has no digits to spare.
      const bool is_risky = how == Expansion::MultiplyOut && !survey_.is_sparse_kernel() &&
                            reduction.type().scalar == Scalar::F32 &&
                            as_reduction(reduction).reducer == Reducer::Sum;
      if (terms && !is_risky && terms->size() <= most_planned_terms &&
          (terms->size() > 1 || complexity_of(terms->front().reduction) > complexity)) {
        complexity = complexity_of(terms->front().reduction);
        add_plans(context, *terms, how, plans);
      }
    }
  }
  return known_[key] = std::move(plans);
}

/// The best plan for each term, and that with each term's plan changed alone.
void ReductionPlanner::add_plans(const Context& context, const std::vector<Term>& terms,
                                 std::optional<Expansion> how, std::vector<ReductionPlan>& plans) {
  const Context of_term{context.definition, context.mask, context.is_stored || terms.size() > 1};
  const Reduction first = as_reduction(terms.front().reduction);
  ReductionPlan best{
      .expansion = how,
      .may_cancel = how == Expansion::MultiplyOut && first.body.type().is_float() &&
                    first.reducer == Reducer::Sum,
      .joiner = fmt::format(" {} ", spelling(*schedule::combining_op(first.reducer)))};
  std::vector<std::vector<Factoring>> options;
  for (const auto& [count, term] : terms) {
    std::vector<Factoring>& all = options.emplace_back(factorings(survey_, of_term, term, effort_));
    std::vector<std::pair<double, Factoring>> by_cost;
    for (Factoring& one : all) {
      by_cost.emplace_back(cost_alone(one), std::move(one));
    }
    std::ranges::stable_sort(by_cost, {}, &std::pair<double, Factoring>::first);
    all.resize(terms.size() > 1 ? std::min(all.size(), most_departures) : all.size());
    for (size_t rank = 0; rank < all.size(); ++rank) {
      all[rank] = std::move(by_cost[rank].second);
    }
    best.parts.push_back({count, all.front()});
    best.nested_cost += nested_cost(of_term, term);
  }
  plans.push_back(best);
  for (size_t n = 0; n < terms.size(); ++n) {
    for (size_t rank = 1; rank < options[n].size(); ++rank) {
      plans.emplace_back(best).parts[n].steps = std::move(options[n][rank]);
    }
  }
}

double ReductionPlanner::nested_cost(const Context& context, const Expr& reduction) {
  // The indices of an expanded term are its own, so it stands in for the definition's value.
  Definition around = context.definition;
  around.value = make(Op::If, {boolean(true), around.value, reduction});
  double cost = 0;
  std::unordered_set<Expr, ExprHash> seen;
  walk_with_masks(survey_.program(), reduction.args().back(), context.mask,
                  [&](const Expr& node, const Expr& mask) {
                    if (node.op() == Op::Reduce && seen.insert(node).second) {
                      cost += ranked({around, mask, true}, node, {}).front().score;
                    }
                    return node.op() != Op::Reduce;
                  });
  return cost;
}

/// For a reduction that cannot be regrouped, only a count of its points.
ReductionPlan ReductionPlanner::as_written(const Context& context, const Expr& reduction) {
  Space space = survey_.space_of(context.definition, reduction);
  Loops loops{.indices = space.used_by(reduction)};
  const Outcome result{loops.indices};
  for (const Binder& binder : as_reduction(reduction).binders) {
    loops.indices |= space.add(binder);
  }
  SpreadEstimator estimator = survey_.estimator_in(space);
  loops.join = estimator.of(reduction.args().back()).join;
  intersect(loops.join, estimator.where(context.mask));
  const double cost =
      survey_.is_sparse_kernel() ? loop_cost(space, loops, result) : arithmetic_cost(space, loops);
  return {.parts = {{1, {.cost = cost}}}, .nested_cost = nested_cost(context, reduction)};
}

void share_steps(const ReductionPlan& plan, SharedSteps& shared) {
  for (const ReductionPlan::Part& part : plan.parts) {
    unshared_cost(part.steps, shared, {});
  }
}

}  // namespace weft::autosched
