#include "frontend/range/rounded_subscripts.h"

#include <algorithm>
#include <set>
#include <utility>

#include "frontend/check/linear_form.h"

namespace weft::frontend {
namespace {

using ir::Op;

/// Whether a schedule has any freedom in how the last operation of `expr` rounds.
bool may_round_differently(const ir::Expr& expr) {
  const auto reducer = static_cast<ir::Reducer>(expr->integer);
  const bool accumulates =
      expr.op() == Op::Reduce && (reducer == ir::Reducer::Sum || reducer == ir::Reducer::Prod);
  return expr.type().is_float() &&
         (accumulates || expr.op() == Op::Add || expr.op() == Op::Sub || expr.op() == Op::Div);
}

class Clamper {
 public:
  Clamper(const Needs& needs, const ExprMap<ir::Expr>& unproven)
      : needs_(needs), unproven_(unproven) {
    // Any other tensor is stored, so a check reads the very bits that its statement does.
    for (const Evaluation& evaluation : needs.evaluations()) {
      if (evaluation.is_on_demand && !needs.is_declared_member(evaluation) &&
          is_rounded(evaluation.values.back())) {
        rounded_tensors_.insert(evaluation.tensor);
      }
    }
  }

  void clamp(ir::Statement& statement) {
    if (auto* definition = std::get_if<ir::Definition>(&statement.node)) {
      if (needs_.is_needed(definition->tensor)) {
        definition->value = clamped(definition->value);
      }
    } else if (auto* update = std::get_if<ir::Update>(&statement.node)) {
      update->subscripts = clamped(target_of(*update)).args();
      update->value = clamped(update->value);
      update->where = update->where ? clamped(update->where) : ir::Expr();
    } else if (auto* block = std::get_if<ir::ForBlock>(&statement.node)) {
      for (ir::Binder& binder : block->binders) {
        binder = {binder.index, clamped(binder.begin), clamped(binder.end)};
      }
      for (ir::Statement& inner : block->body) {
        clamp(inner);
      }
    }
  }

 private:
  bool is_rounded(const ir::Expr& expr) {
    if (const auto found = rounded_.find(expr); found != rounded_.end()) {
      return found->second;
    }
    const ir::Expr unfolded = needs_.unfolded(expr);
    const bool rounded =
        may_round_differently(expr) || rounded_tensors_.contains(expr.symbol()) ||
        (unfolded && is_rounded(unfolded)) ||
        std::ranges::any_of(expr.args(), [&](const ir::Expr& arg) { return is_rounded(arg); });
    return rounded_[expr] = rounded;
  }

  ir::Expr clamped(const ir::Expr& expr) {
    if (!expr->reads_memory) {
      return expr;
    }
    if (const auto found = done_.find(expr.get()); found != done_.end()) {
      return found->second.second;
    }
    std::vector<ir::Expr> args;
    for (const ir::Expr& arg : expr.args()) {
      args.push_back(clamped(arg));
    }
    if (expr.op() == Op::Access) {
      clamp_subscripts(expr, args);
    }
    ir::Expr result = ir::with_args(expr, std::move(args));
    done_[expr.get()] = {expr, result};
    return result;
  }

  void clamp_subscripts(const ir::Expr& access, std::vector<ir::Expr>& subscripts) {
    for (const Site& site : needs_.sites(access)) {
      if (unproven_.contains(site.condition()) && is_rounded(site.subscript)) {
        ir::Expr& subscript = subscripts[site.dimension];
        const ir::Expr below = ir::make(Op::Min, {subscript, minus(site.extent, integer(1))});
        subscript = ir::make(Op::Max, {below, integer(0)});
      }
    }
  }

  const Needs& needs_;
  const ExprMap<ir::Expr>& unproven_;
  std::set<ir::Symbol> rounded_tensors_;
  ExprMap<bool> rounded_;
  /// By identity, so that equal reductions stay apart. Holds each key alive beside its result.
  std::unordered_map<const ir::ExprNode*, std::pair<ir::Expr, ir::Expr>> done_;
};

}  // namespace

ir::Program clamp_rounded_subscripts(ir::Program program, const Needs& needs,
                                     const ExprMap<ir::Expr>& unproven) {
  if (!unproven.empty()) {
    Clamper clamper(needs, unproven);
    for (ir::Statement& statement : program.statements) {
      clamper.clamp(statement);
    }
  }
  return program;
}

}  // namespace weft::frontend
