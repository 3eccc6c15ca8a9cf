#include "autosched/sparse/push_or_pull.h"

#include <algorithm>
#include <cmath>

#include "autosched/sparse/cpu_loops.h"
#include "autosched/sparse/operand_reading.h"
#include "ir/traverse.h"
#include "schedule/frontier.h"
#include "schedule/reduction_stages.h"

namespace weft::autosched {
namespace {

using namespace ir;

/// Counting the active elements is a pass over them, which the rows that they lead to must dwarf.
constexpr double least_entries_per_row = 1.5;
constexpr double most_ratio = 256;

/// The operands that can decide a term. Those of a sum are left out: it is seldom a search.
std::vector<Expr> frontiers_of(const Program& program, const schedule::OwnReduction& own) {
  if (own.reducer == Reducer::Any) {
    return conjuncts_of(own.where);
  }
  Expr term = own.body;
  while (term.op() == Op::If && contains(term.arg(0), Op::Stored)) {
    term = term.arg(1);
  }
  const bool is_search = own.reducer == Reducer::Min || own.reducer == Reducer::Max;
  return is_search ? schedule::frontiers_in(program, *schedule::combining_op(own.reducer), term)
                   : std::vector<Expr>();
}

}  // namespace

std::optional<Push> push_for(const Model& model, const Keepings& keepings, const StagePlan& plan) {
  const schedule::Stage& stage = plan.stage();
  const Traversal& traversal = plan.traversal;
  const Ordering& pull = plan.ordering;
  if (!stage.reduction || stage.strict || pull.has_sparse_result || !plan.guests.empty() ||
      plan.host != nullptr || plan.pinned > plan.carrying || contains(stage.value, Op::Reduce) ||
      pull.sharing != Ordering::Sharing::Elements) {
    return std::nullopt;
  }
  const Setting setting{model, keepings, plan.pinned, plan.carrying};
  const std::vector<Expr> frontiers = frontiers_of(model.pipeline.program, *stage.reduction);
  for (const Traversal::Operand& operand : traversal.operands) {
    const Indices own = operand.used & ~(bit(plan.carrying) - 1);
    if (std::ranges::count(frontiers, operand.access) == 0 || !std::has_single_bit(own) ||
        (own & traversal.elements) != 0 || format_of(setting, operand.tensor) ||
        operand.tensor.name().find('.') != std::string::npos) {
      continue;
    }
    std::vector<size_t> order = plain_loops(pull).order;
    const auto from = std::ranges::find(order, std::countr_zero(own));
    std::rotate(order.begin() + plan.carrying, from, from + 1);
    Ordering push = cost_order(traversal, setting, order);
    if (push.time < impossible && push.copying_cycles < pull.time / 4 &&
        push.steps.back().iterations >=
            least_entries_per_row * push.steps[plan.carrying].iterations) {
      const double ratio =
          std::clamp(push.time / (pull.time - pull.copying_cycles), 2.0, most_ratio);
      return Push{operand.tensor, std::move(push), std::lround(ratio)};
    }
  }
  return std::nullopt;
}

}  // namespace weft::autosched
