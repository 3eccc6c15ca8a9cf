#include "autosched/sparse/reasons.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace weft::autosched {
namespace {

using Place = Keeping::Place;

/// Such as `3.2M`.
std::string roughly(double count) {
  for (const auto& [unit, suffix] :
       {std::pair(1e15, ""), {1e12, "T"}, {1e9, "G"}, {1e6, "M"}, {1e3, "k"}}) {
    if (count >= unit) {
      return *suffix == '\0'
                 ? fmt::format("{:.0e}", count)
                 : fmt::format("{:.{}f}{}", count / unit, count < 10 * unit ? 1 : 0, suffix);
    }
  }
  return fmt::format("{:.0f}", count);
}

std::string of_keeping(const StagePlan& plan) {
  const Statistics& statistics = plan.traversal.result.statistics;
  switch (plan.place()) {
    case Place::Element:
      return fmt::format("`{}` needs few of its {} elements, so each is computed there",
                         plan.host->stage().name, roughly(statistics.volume()));
    case Place::Inline:
      return fmt::format("its {} elements are too many to store", roughly(statistics.volume()));
    case Place::Rows:
      return fmt::format("`{}` reads it row by row, so only a strip is kept",
                         plan.host->stage().name);
    default:
      return plan.ordering.has_sparse_result
                 ? fmt::format("about {} of {} elements are stored",
                               roughly(statistics.entries.likely), roughly(statistics.volume()))
                 : "";
  }
}

std::string order_of(const StagePlan& plan, const Ordering& ordering) {
  std::vector<std::string> names;
  for (const Ordering::Step& step : ordering.steps) {
    names.push_back(plan.traversal.axes[step.axis].name);
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

void describe_loops(const Model& model, const StagePlan& plan, std::vector<std::string>& parts) {
  const Ordering& ordering = plan.ordering;
  if (plan.stage().reduction || !ordering.has_sparse_result) {
    parts.push_back(fmt::format("about {} points", roughly(ordering.steps.back().survivors)));
  }
  for (size_t operand = 0; operand < ordering.formats.size(); ++operand) {
    const ir::Tensor& tensor =
        model.pipeline.program.tensor(plan.traversal.operands[operand].tensor);
    const std::string copied =
        fmt::format("`{}` is copied{}", tensor.symbol.name(), tensor.is_const ? " ahead" : "");
    if (tensor.role == ir::Role::Input && ordering.formats[operand] != tensor.format &&
        std::ranges::count(parts, copied) == 0) {
      parts.push_back(copied);
    }
  }
  if (ordering.needs_workspace) {
    parts.emplace_back("terms meet in a workspace");
  }
  if (ordering.needs_sorting) {
    parts.emplace_back("the entries are sorted afterwards");
  }
  if (plan.runner_up && plan.runner_up->time > ordering.time) {
    const double ratio = plan.runner_up->time / ordering.time;
    parts.push_back(fmt::format("the order {} would take {} times as long",
                                order_of(plan, *plan.runner_up),
                                ratio < 10 ? fmt::format("{:.1f}", ratio) : roughly(ratio)));
  }
}

}  // namespace

std::string reason_for(const Model& model, const StagePlan& plan) {
  std::vector<std::string> parts{of_keeping(plan)};
  const bool is_recomputed = plan.keeping && plan.keeping->is_recomputed();
  if (!plan.is_dense && !is_recomputed && !plan.ordering.steps.empty()) {
    describe_loops(model, plan, parts);
  }
  if (plan.is_dense && !plan.guests.empty()) {
    parts.push_back(fmt::format("in strips, for `{}`", plan.guests.front()->stage().name));
  }
  std::erase(parts, "");
  return fmt::format("{}", fmt::join(parts, "; "));
}

}  // namespace weft::autosched
