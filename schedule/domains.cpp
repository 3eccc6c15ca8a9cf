#include "schedule/domains.h"

#include "ir/early_exit.h"
#include "ir/index/arithmetic.h"
#include "ir/index/polynomial.h"
#include "ir/index/simplify.h"
#include "ir/traverse.h"
#include "schedule/index_form.h"
#include "schedule/reads.h"

namespace weft::schedule {
namespace {

using namespace ir;

void narrow(const Pipeline& pipeline, std::vector<Binder>& binders, const Expr& body) {
  for (Binder& binder : binders) {
    if (binder.begin->reads_memory || binder.end->reads_memory) {
      const Interval range =
          intersection({binder.begin, binder.end},
                       implied_range(pipeline, certain_accesses(body), binder.index));
      binder = {binder.index, range.begin, range.end};
    }
  }
}

}  // namespace

Interval implied_range(const Pipeline& pipeline, const std::vector<Expr>& accesses,
                       const Symbol& index) {
  for (const Expr& access : accesses) {
    for (size_t d = 0; d < access.args().size(); ++d) {
      const Interval& domain = pipeline.domains.at(access.symbol())[d];
      const auto offset = as_integer(access.arg(d) - index_var(index));
      if (offset && domain.is_bounded()) {
        return {domain.begin - *offset, domain.end - *offset};
      }
    }
  }
  return {};
}

void infer_domains(Pipeline& pipeline) {
  IndexForm form(pipeline.program);
  for (const auto& [symbol, tensor] : pipeline.program.tensors) {
    Box& domain = pipeline.domains[symbol] = Box(tensor.rank);
    for (size_t d = 0; d < tensor.shape.size() && !tensor.padding; ++d) {
      domain[d] = {index_constant(0), form.index(tensor.shape[d])};
    }
  }
  for (const Stage& stage : pipeline.stages) {
    // The stages of a range check are what runs before the checks have passed.
    if (stage.kind != StageKind::Definition || stage.name.empty() ||
        pipeline.program.tensor(stage.tensor).role != Role::Function) {
      continue;
    }
    const std::vector<Expr> accesses = certain_accesses(form.value(stage.value));
    for (size_t d = 0; d < stage.indices.size(); ++d) {
      pipeline.domains[stage.tensor][d] = implied_range(pipeline, accesses, stage.indices[d].index);
    }
  }
}

void drop_idle_divisions(const Pipeline& pipeline, Stage& stage) {
  const auto domain = pipeline.domains.find(stage.tensor);
  if (!stage.reduction || domain == pipeline.domains.end() || stage.recurrence != 0) {
    return;
  }
  const auto rule = [&](const Expr& node) {
    for (size_t d = 0;
         (node.op() == Op::FloorDiv || node.op() == Op::Mod) && d < domain->second.size(); ++d) {
      const Interval& range = domain->second[d];
      if (node.arg(0) == index_var(stage.indices[d].index) && range.is_bounded() &&
          as_integer(range.begin) == 0 && as_integer(node.arg(1) - range.end) == 0) {
        return node.op() == Op::Mod ? node.arg(0) : index_constant(0);
      }
    }
    return node;
  };
  const Expr body = rewrite(stage.reduction->body, rule);
  if (body.get() != stage.reduction->body.get()) {
    stage.reduction->body = simplify(body);
  }
}

void narrow_data_ranges(const Pipeline& pipeline, Stage& stage) {
  if (stage.name.empty()) {
    return;
  }
  for_each_expr(stage, [&](Expr& expr) {
    expr = rewrite(expr, [&](const Expr& node) {
      if (node.op() != Op::Reduce) {
        return node;
      }
      Reduction reduction = as_reduction(node);
      narrow(pipeline, reduction.binders, reduction.body);
      std::vector<Expr> args = node.args();
      for (size_t i = 0; i < reduction.binders.size(); ++i) {
        // An empty search gives its start.
        args[3 * i + 1] = is_search(node) ? args[1] : reduction.binders[i].begin;
        args[3 * i + 2] = reduction.binders[i].end;
      }
      return with_args(node, args);
    });
  });
  if (stage.reduction) {
    narrow(pipeline, stage.reduction->binders, stage.reduction->body);
  }
}

}  // namespace weft::schedule
