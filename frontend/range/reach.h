// The points at which each access of a statement is evaluated, as integer sets.
#pragma once

#include <functional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "frontend/range/affine_model.h"

namespace weft::frontend {

/// Values of the indices, sizes and scalars at which something is evaluated.
struct Domain {
  Set points;
  bool is_exact = true;  // Otherwise a superset, as it also is if it has an opaque variable.
};

class Reach {
 public:
  using Visit = std::function<void(const ir::Expr& access, const Domain& domain)>;

  Reach(const Needs& needs, Solver& solver, AffineModel& model)
      : needs_(needs), solver_(solver), model_(model) {}

  /// Only what leads to a wanted access is worth a set. Returns whether `evaluation` has one.
  bool mark(const Evaluation& evaluation, const std::function<bool(const ir::Expr&)>& is_wanted);

  /// Visits the marked accesses of `evaluation`, of which the points in `demand` are needed.
  void trace(const Evaluation& evaluation, const Domain& demand, const Visit& visit);

  /// The variables for the indices of `evaluation`.
  std::vector<Variable> indices_of(const Evaluation& evaluation);
  /// `points`, with the first of `targets` equal to the `subscripts`.
  Set subscripted(Set points, const std::vector<ir::Expr>& subscripts,
                  const std::vector<Variable>& targets);
  /// `points` with no variables but the sizes, the scalars and `kept`.
  Set projected(const Set& points, const std::vector<Variable>& kept) const;

  Domain joined(const Domain& a, const Domain& b);
  /// `domain`, or a simpler superset if it is unknown or in too many pieces.
  Domain tamed(Domain domain);

 private:
  bool is_marked(const ir::Expr& expr) const { return marked_.contains(expr.get()); }
  void reach(const ir::Expr& expr, const Domain& domain);
  void reach_operands(const ir::Expr& node, const Domain& domain);
  void reach_behind_view(const ir::Expr& access, Domain domain);
  Domain enter(const std::vector<ir::Binder>& binders, Domain domain);
  Domain under(const Domain& domain, const ir::Expr& condition, bool truth);
  Domain restricted(const Domain& domain, const Set& condition);

  const Needs& needs_;
  Solver& solver_;
  AffineModel& model_;
  std::unordered_set<const ir::ExprNode*> marked_;
  /// Where the nodes that are yet to be visited are evaluated.
  std::unordered_map<const ir::ExprNode*, Domain> reached_;
};

}  // namespace weft::frontend
