#include "autosched/query/substitutions.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "autosched/query/demand.h"
#include "ir/traverse.h"

namespace weft::autosched {
namespace {

using namespace ir;

/// With no more temporaries in play than this, every set of them is tried.
constexpr size_t most_exact_candidates = 5;
constexpr uint32_t most_nodes = 400;
constexpr size_t most_for_one_reader = 48;
/// In steps costed and definitions looked at. Past it, the search keeps what it has.
constexpr int64_t most_effort = 20'000;
/// So that a substitution which changes nothing is left out.
constexpr double per_substitution = 1.001;

/// Whether the terms of a reduction by `reducer` can be regrouped through this operation.
bool is_transparent(Reducer reducer, const Expr& expr) {
  switch (expr.op()) {
    case Op::Access:
    case Op::If:
      return true;
    case Op::Reduce:
      return as_reduction(expr).reducer == reducer;
    case Op::Add:
      return reducer != Reducer::Any;
    case Op::Min:
    case Op::Max:
      return reducer == Reducer::Min || reducer == Reducer::Max;
    case Op::And:
    case Op::Or:
    case Op::BitAnd:
    case Op::BitOr:
      return expr.type().is_bool();
    case Op::Sub:
    case Op::Mul:
    case Op::Div:
    case Op::Neg:
    case Op::Abs:
    case Op::Pow:
    case Op::Cast:
      return reducer == Reducer::Sum;
    default:
      return false;
  }
}

class SubstitutionSearch {
 public:
  SubstitutionSearch(Survey& survey, ReductionPlanner& planner, const Latitude& latitude)
      : survey_(survey), planner_(planner), latitude_(latitude), no_demand_(survey.program()) {
    for (const Statement& statement : survey.program().statements) {
      if (const auto* definition = std::get_if<Definition>(&statement.node)) {
        definitions_.push_back(definition);
        by_tensor_[definition->tensor] = definition;
      }
    }
  }

  std::vector<Substitutions> run() {
    evaluate({});
    std::set<Symbol> best = latitude_.removable;
    const Substitutions all = evaluate(best);
    std::set<Symbol> candidates;
    for (const auto& [reader, substituted] : all.by_reader) {
      candidates.insert(substituted.begin(), substituted.end());
    }
    if (candidates.size() <= most_exact_candidates) {
      try_subsets({candidates.begin(), candidates.end()});
    } else {
      improve(candidates, candidates);
      improve({}, candidates);
    }
    std::ranges::stable_sort(found_, {}, &Substitutions::score);
    return std::move(found_);
  }

 private:
  bool is_spent() const { return planner_.effort() + looked_at_ > most_effort; }

  void try_subsets(const std::vector<Symbol>& candidates) {
    for (size_t bits = (size_t{1} << candidates.size()) - 1; bits > 0 && !is_spent(); --bits) {
      std::set<Symbol> subset;
      for (size_t n = 0; n < candidates.size(); ++n) {
        if ((bits >> n & 1) != 0) {
          subset.insert(candidates[n]);
        }
      }
      evaluate(subset);
    }
  }

  /// Adds or drops one temporary at a time, while that gains.
  void improve(std::set<Symbol> chosen, const std::set<Symbol>& candidates) {
    double least = evaluate(chosen).score;
    for (bool gained = true; std::exchange(gained, false);) {
      for (const Symbol& candidate : candidates) {
        std::set<Symbol> changed = chosen;
        if (changed.erase(candidate) == 0) {
          changed.insert(candidate);
        }
        if (const double score = is_spent() ? least : evaluate(changed).score; score < least) {
          least = score;
          chosen = std::move(changed);
          gained = true;
        }
      }
    }
  }

  /// The first of `allowed` whose definition would open up a reduction of `value`.
  Symbol next_to_substitute(const Expr& value, const std::set<Symbol>& allowed) const {
    Symbol found;
    for (const Expr& reduction : schedule::reductions_in(value)) {
      const Reducer reducer = as_reduction(reduction).reducer;
      walk(reduction, [&](const Expr& node) {
        if (!found && node.op() == Op::Access && allowed.contains(node.symbol())) {
          const Expr& definition = by_tensor_.at(node.symbol())->value;
          const bool fits = value->tree_size + definition->tree_size <= most_nodes;
          found = fits && is_transparent(reducer, definition) ? node.symbol() : Symbol();
        }
        return !found && node.op() != Op::Access && is_transparent(reducer, node);
      });
    }
    return found;
  }

  /// Equal requests give the same nodes, whose plans are then known.
  Expr with_substitutions(Expr value, const std::set<Symbol>& allowed, std::vector<Symbol>& done) {
    while (done.size() < most_for_one_reader && value->tree_size <= most_nodes) {
      const Symbol next = next_to_substitute(value, allowed);
      if (!next) {
        break;
      }
      Expr& known = substituted_[{value.get(), next}];
      known = known ? known : schedule::substituted(value, *by_tensor_.at(next));
      value = known;
      done.push_back(next);
    }
    return value;
  }

  /// The plans that the outermost reductions of `definition` would get.
  std::vector<RankedPlan> plans_for(const Definition& definition, const Expr& mask,
                                    const SharedSteps& shared) {
    std::vector<RankedPlan> plans;
    std::set<const ExprNode*> seen;
    const bool is_stored = is_temporary(survey_.program(), definition);
    const bool is_open = latitude_.rewritable.contains(definition.tensor);
    walk_with_masks(
        survey_.program(), definition.value, mask, [&](const Expr& node, const Expr& here) {
          if (node.op() == Op::Reduce && is_open && seen.insert(node.get()).second) {
            plans.push_back(planner_.ranked({definition, here, is_stored}, node, shared).front());
          }
          return node.op() != Op::Reduce;
        });
    return plans;
  }

  Substitutions evaluate(const std::set<Symbol>& allowed) {
    Substitutions result;
    Demand demand = no_demand_;
    SharedSteps shared;
    size_t count = 0;
    for (const Definition* written : std::views::reverse(definitions_)) {
      const Expr mask = demand.of(written->tensor);
      if (!mask) {
        continue;
      }
      ++looked_at_;
      Definition definition = *written;
      std::vector<Symbol> substituted;
      if (latitude_.rewritable.contains(definition.tensor)) {
        definition.value = with_substitutions(definition.value, allowed, substituted);
      }
      std::vector<RankedPlan> plans = plans_for(definition, mask, shared);
      if (std::ranges::any_of(plans, &ReductionPlan::is_rewritten, &RankedPlan::plan) &&
          !substituted.empty()) {
        count += substituted.size();
        result.by_reader[definition.tensor] = std::move(substituted);
      } else if (!substituted.empty()) {
        definition = *written;
        plans = plans_for(definition, mask, shared);
      }
      for (const auto& [plan, cost, score] : plans) {
        share_steps(*plan, shared);
        result.cost += cost;
        result.score += score;
        result.may_cancel |= plan->may_cancel;
      }
      demand.add(definition.value, mask);
    }
    result.score *= std::pow(per_substitution, count);
    if (std::ranges::count(found_, result.by_reader, &Substitutions::by_reader) == 0) {
      found_.push_back(result);
    }
    return result;
  }

  Survey& survey_;
  ReductionPlanner& planner_;
  const Latitude& latitude_;
  const Demand no_demand_;
  std::vector<const Definition*> definitions_;
  std::map<Symbol, const Definition*> by_tensor_;
  std::map<std::pair<const ExprNode*, Symbol>, Expr> substituted_;
  std::vector<Substitutions> found_;
  int64_t looked_at_ = 0;
};

}  // namespace

std::vector<Substitutions> rank_substitutions(Survey& survey, ReductionPlanner& planner,
                                              const Latitude& latitude) {
  return SubstitutionSearch(survey, planner, latitude).run();
}

bool is_temporary(const Program& program, const Definition& definition) {
  return program.tensor(definition.tensor).role != Role::Output;
}

}  // namespace weft::autosched
