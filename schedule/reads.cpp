#include "schedule/reads.h"

#include <unordered_set>
#include <utility>

#include "ir/index/arithmetic.h"
#include "ir/index/inequality.h"
#include "ir/traverse.h"

namespace weft::schedule {
namespace {

using namespace ir;

/// A part of a DAG is visited again under each new guard. Past this many, guards are ignored,
/// which only widens what is read.
constexpr int max_guarded_visits = 512;

class ReadFinder {
 public:
  std::vector<Read> reads;

  void visit(const Expr& expr) {
    if (!expr || !expr->reads_memory || !seen_.insert(expr).second) {
      return;
    }
    const Op op = expr.op();
    if (op == Op::If || op == Op::And || op == Op::Or) {
      visit(expr.arg(0));
      visit_under(expr.arg(0), op != Op::Or, expr.arg(1));
      if (op == Op::If) {
        visit_under(expr.arg(0), false, expr.arg(2));
      }
      return;
    }
    const size_t outer_binders = binders_.size();
    if (op == Op::Reduce) {
      const Reduction reduction = as_reduction(expr);
      binders_.insert(binders_.end(), reduction.binders.begin(), reduction.binders.end());
      visit_afresh(expr.args());
      binders_.resize(outer_binders);
      return;
    }
    if (op == Op::Access) {
      reads.push_back({expr, binders_, guards_, condition_});
    }
    for (const Expr& arg : expr.args()) {
      visit(arg);
    }
  }

  void visit_under(const Expr& condition, bool truth, const Expr& expr) {
    const std::vector<Polynomial> implied = implied_inequalities(condition, truth);
    const bool is_mask = truth && contains(condition, Op::Stored);
    if (!expr || (implied.empty() && !is_mask) || seen_.contains(expr) ||
        --guarded_visits_left_ < 0) {
      visit(expr);
      return;
    }
    const size_t outer_guards = guards_.size();
    guards_.insert(guards_.end(), implied.begin(), implied.end());
    const Expr outer =
        std::exchange(condition_, is_mask ? both(condition_, condition) : condition_);
    visit_afresh({expr});
    condition_ = outer;
    guards_.resize(outer_guards);
  }

 private:
  void visit_afresh(const std::vector<Expr>& exprs) {
    auto outer = std::exchange(seen_, {});
    for (const Expr& expr : exprs) {
      visit(expr);
    }
    seen_ = std::move(outer);
  }

  std::vector<Binder> binders_;
  std::vector<Polynomial> guards_;
  Expr condition_ = boolean(true);
  std::unordered_set<Expr, ExprHash> seen_;
  int guarded_visits_left_ = max_guarded_visits;
};

}  // namespace

std::vector<Read> reads_of(const Stage& stage) {
  ReadFinder finder;
  for (const Binder& binder : all_indices(stage)) {
    finder.visit(binder.begin);
    finder.visit(binder.end);
  }
  finder.visit(stage.where);
  finder.visit(stage.skip ? stage.skip->needed : Expr());
  for (const Expr& subscript : stage.subscripts) {
    finder.visit(subscript);
  }
  finder.visit_under(stage.where, true, stage.value);
  finder.visit_under(stage.where, true, stage.keeps);
  if (stage.reduction) {
    finder.visit(stage.reduction->where);
    finder.visit_under(both(stage.where, stage.reduction->where), true, stage.reduction->body);
    for (const Let& sum : stage.reduction->rescaled) {
      finder.visit(sum.value);
    }
  }
  return std::move(finder.reads);
}

std::set<Symbol> tensors_read(const Stage& stage) {
  std::set<Symbol> tensors;
  for_each_expr(stage, [&](const Expr& expr) {
    walk(expr, [&](const Expr& node) {
      if (node.op() == Op::Access) {
        tensors.insert(node.symbol());
      }
      return node->reads_memory;
    });
  });
  return tensors;
}

std::vector<Expr> certain_accesses(const Expr& expr) {
  std::vector<Expr> accesses;
  std::vector<Expr> pending{expr};
  std::unordered_set<Expr, ExprHash> seen;
  while (!pending.empty()) {
    const Expr node = std::move(pending.back());
    pending.pop_back();
    const Op op = node.op();
    if (!node->reads_memory || op == Op::Reduce || !seen.insert(node).second) {
      continue;
    }
    if (op == Op::Access) {
      accesses.push_back(node);
    }
    if (op == Op::If || op == Op::Select || op == Op::And || op == Op::Or) {
      pending.push_back(node.arg(0));
    } else {
      pending.insert(pending.end(), node.args().rbegin(), node.args().rend());
    }
  }
  return accesses;
}

}  // namespace weft::schedule
