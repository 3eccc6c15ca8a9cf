// The plans for one reduction: as it is written, flattened or expanded, and factored in each order.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "autosched/query/elimination.h"

namespace weft::autosched {

/// The forms of the steps that have been chosen. A plan gets those for nothing.
using SharedSteps = std::unordered_set<ir::Expr, ir::ExprHash>;

struct ReductionPlan {
  struct Part {
    int64_t count = 1;
    Factoring steps;
  };

  std::optional<schedule::Expansion> expansion;
  std::vector<Part> parts;  // One, unless it is multiplied out.
  double nested_cost = 0;   // Of the reductions that are left inside its factors.
  bool may_cancel = false;
  std::string joiner;  // Between the formulas of its parts.

  bool is_rewritten() const { return expansion || !parts.front().steps.inner.empty(); }
  std::string formula() const;
};

struct RankedPlan {
  const ReductionPlan* plan = nullptr;
  double cost = 0;
  double score = 0;  // The cost, and the margin that a rewrite has to win by.
};

class ReductionPlanner {
 public:
  explicit ReductionPlanner(Survey& survey) : survey_(survey) {}

  /// Best first, and never empty. The plans live as long as this does.
  std::vector<RankedPlan> ranked(const Context& context, const ir::Expr& reduction,
                                 const SharedSteps& shared);

  /// How many steps have been costed.
  int64_t effort() const { return effort_; }

 private:
  const std::vector<ReductionPlan>& plans_of(const Context& context, const ir::Expr& reduction);
  void add_plans(const Context& context, const std::vector<schedule::Term>& terms,
                 std::optional<schedule::Expansion> how, std::vector<ReductionPlan>& plans);
  double nested_cost(const Context& context, const ir::Expr& reduction);
  ReductionPlan as_written(const Context& context, const ir::Expr& reduction);

  Survey& survey_;
  std::unordered_map<ir::Expr, std::vector<ReductionPlan>, ir::ExprHash> known_;
  int64_t effort_ = 0;
};

/// Notes the steps of a plan that has been chosen.
void share_steps(const ReductionPlan& plan, SharedSteps& shared);

}  // namespace weft::autosched
