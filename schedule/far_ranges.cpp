#include "schedule/far_ranges.h"

#include "ir/early_exit.h"
#include "ir/index/arithmetic.h"
#include "ir/traverse.h"
#include "schedule/build_stages.h"
#include "schedule/domains.h"
#include "schedule/index_form.h"
#include "schedule/reads.h"
#include "schedule/reduction_stages.h"

namespace weft::schedule {
namespace {

using namespace ir;

/// Makes `binder` count from 0. Gives the value of its old index.
Substitution rebase(Binder& binder) {
  const Binder old = binder;
  const Expr zero = constant(Scalar::I64, 0);
  binder = {Symbol(old.index.name(), Scalar::I64), zero,
            make(Op::If, {less(old.begin, old.end), make(Op::Sub, {old.end, old.begin}), zero})};
  return {{old.index, make(Op::Add, {old.begin, var(binder.index)})}};
}

/// What a reduction over `old` gives, from `result`, which is that of the rebased one.
Expr original_result(Reducer reducer, const Binder& old, const Expr& result) {
  if (combining_op(reducer)) {
    return result;
  }
  return make(Op::If, {less(old.begin, old.end), make(Op::Add, {old.begin, result}),
                       reducer == Reducer::Until ? old.begin : constant(Scalar::I64, -1)});
}

class Rebaser {
 public:
  explicit Rebaser(Pipeline& pipeline) : pipeline_(pipeline), form_(pipeline.program) {}

  void rebase_stage(Stage& stage) {
    is_check_ = stage.name.empty();
    for_each_expr(stage, [&](Expr& expr) {
      if (contains(expr, Op::Reduce)) {
        expr = rewrite(expr, [&](const Expr& node) { return rebased(node); });
      }
    });
    for (Binder& binder : stage.indices) {
      // A member would see the running value in the start of its block's range change.
      if (is_far(binder, stage.where ? Expr() : stage.value) &&
          !(stage.kind == StageKind::Block && reads_running_version(binder.begin))) {
        substitute_inside(stage, rebase(binder));
      }
    }
    for (size_t n = 0; stage.reduction && n < stage.reduction->binders.size(); ++n) {
      OwnReduction& own = *stage.reduction;
      if (const Binder old = own.binders[n]; is_far(old, own.body)) {
        substitute_inside(stage, rebase(own.binders[n]));
        stage.value = replace(stage.value, [&](const Expr& node) {
          return node.symbol() == own.result ? original_result(own.reducer, old, node) : Expr();
        });
      }
    }
  }

 private:
  /// `body` is evaluated at every point of the range, or is empty.
  bool is_far(const Binder& binder, const Expr& body) {
    if (!binder.begin || !may_saturate(form_.index(binder.begin))) {
      return false;
    }
    // A range check runs before anything has shown its reads to be in range.
    return !body || is_check_ ||
           !implied_range(pipeline_, certain_accesses(form_.value(body)), binder.index)
                .is_bounded();
  }

  Expr rebased(const Expr& node) {
    if (node.op() != Op::Reduce) {
      return node;
    }
    Reduction reduction = as_reduction(node);
    const Binder first = reduction.binders.front();
    bool changed = false;
    for (Binder& binder : reduction.binders) {
      if (!is_far(binder, is_search(node) ? Expr() : reduction.body)) {
        continue;
      }
      const Substitution value = rebase(binder);
      for (Binder& other : reduction.binders) {
        other = {other.index, substitute(other.begin, value), substitute(other.end, value)};
      }
      reduction.body = substitute(reduction.body, value);
      changed = true;
    }
    return changed ? original_result(reduction.reducer, first, reduce(reduction, node->location))
                   : node;
  }

  void substitute_inside(const Stage& owner, const Substitution& value) {
    for (Stage& stage : pipeline_.stages) {
      if (&stage == &owner || (owner.kind == StageKind::Block && stage.block != nullptr)) {
        for_each_expr(stage, [&](Expr& expr) { expr = substitute(expr, value); });
      }
    }
  }

  Pipeline& pipeline_;
  IndexForm form_;
  bool is_check_ = false;
};

}  // namespace

void rebase_far_ranges(Pipeline& pipeline) {
  Rebaser rebaser(pipeline);
  for (Stage& stage : pipeline.stages) {
    rebaser.rebase_stage(stage);
  }
}

}  // namespace weft::schedule
