#include "autosched/sparse/plan_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "autosched/sparse/block_tiles.h"
#include "autosched/sparse/cpu_loops.h"
#include "autosched/sparse/operand_reading.h"
#include "autosched/sparse/push_or_pull.h"
#include "autosched/sparse/reasons.h"
#include "ir/format_queries.h"
#include "ir/resolve_format.h"
#include "ir/traverse.h"
#include "schedule/conversions.h"

namespace weft::autosched {
namespace {

using namespace ir;
using Place = Keeping::Place;
using Sharing = Ordering::Sharing;
using schedule::Schedule;
using schedule::Stage;

/// The words of a format, after `arguments`. `usual` is the index type that goes without saying.
std::vector<ChainWriter::Argument> with_format(std::vector<ChainWriter::Argument> arguments,
                                               const Format& format, Scalar usual) {
  std::vector<int64_t> dimensions;
  for (const LevelFormat& level : format.levels) {
    arguments.emplace_back(std::string(traits_of(level.kind).name));
    dimensions.push_back(level.dimension);
  }
  if (!std::ranges::is_sorted(dimensions)) {
    arguments.emplace_back(ChainWriter::Function{"order", dimensions});
  }
  if (format.index_type != usual) {
    arguments.emplace_back(to_string(format.index_type));
  }
  return arguments;
}

void remove_auto(const std::set<std::string>& stages, Schedule& schedule) {
  std::erase_if(schedule.chains, [&](schedule::Chain& chain) {
    schedule::Chain kept{chain.stage, {}, chain.reason};
    for (const schedule::Directive& directive : chain.directives) {
      kept.directives.push_back(directive);
      if (directive.name.text == "auto" &&
          stages.contains(schedule::segments_of({{kept}}).back().stage)) {
        kept.directives.pop_back();
      }
    }
    const bool has_changed = kept.directives.size() < chain.directives.size();
    chain = std::move(kept);
    return has_changed && std::ranges::all_of(chain.directives, [](const auto& directive) {
             return directive.name.text == "reduction" || directive.name.text == "update";
           });
  });
}

class PlanWriter {
 public:
  PlanWriter(const Model& model, const Draft& draft, const Structure& structure, bool is_bold)
      : model_(model),
        draft_(draft),
        structure_(structure),
        is_for_cpu_(!model.machine.target().gpu),
        is_bold_(is_bold) {
    for (const auto& [symbol, tensor] : model.request.program.tensors) {
      tensors_.insert(symbol.name());
    }
  }

  Schedule run(const Schedule& written) {
    // Hosts come first, since their guests name the loops that they end up with.
    std::vector<Schedule> backwards;
    std::set<std::string> unwritten = draft_.detached;
    for (const StagePlan& plan : std::views::reverse(structure_.stages)) {
      if (plan.is_open) {
        write_stage(plan, backwards.emplace_back());
        unwritten.erase(backwards.back().chains.empty() ? "" : plan.stage().name);
      }
    }
    Schedule result{written.chains};
    remove_auto(finished_, result);
    const auto append = [&](const Schedule& more) {
      result.chains.insert(result.chains.end(), more.chains.begin(), more.chains.end());
    };
    append(draft_.inlining);
    for (const Stage& stage : model_.pipeline.stages) {
      if (unwritten.contains(stage.name)) {
        ChainWriter(stage).add("auto").because("it needs loops of its own").append_to(result);
      }
    }
    std::ranges::for_each(std::views::reverse(backwards), append);
    return result;
  }

 private:
  /// A stage's loops, as its guests have to name them.
  struct Site {
    std::string stage;
    std::vector<size_t> order;
    std::string strip_stage;  // Its own, or that of a host whose strips it shares.
    std::string strip;
  };

  std::string fresh_tensor(const Stage& stage, const std::string& suffix) {
    std::string name = stage.name.substr(0, stage.name.find('.')) + suffix;
    while (tensors_.contains(name + "_count") || !tensors_.insert(name).second) {
      name += '_';
    }
    return name;
  }

  void write_place(const StagePlan& plan, ChainWriter& chain) const {
    if (plan.place() == Place::Rows) {
      const Site& site = sites_.at(plan.host);
      chain.add("compute_at", {site.strip_stage, site.strip});
    } else if (plan.place() == Place::Element) {
      const Site& site = sites_.at(plan.host);
      const Indices used = operand_reading(*plan.host, plan).used;
      const auto last = std::find_if(site.order.rbegin(), site.order.rend(),
                                     [&](size_t axis) { return (used & bit(axis)) != 0; });
      chain.add("compute_at", {site.stage, plan.host->traversal.axes[*last].name});
    } else if (!plan.is_dense && plan.keeping &&
               !draft_.permissions.written().is_placed(plan.stage().name)) {
      chain.add("compute_root");
    }
    if (draft_.on_trial.contains(plan.stage().name) && plan.keeping->format) {
      chain.add("format", with_format({}, *plan.keeping->format, Scalar::I32));
    }
  }

  /// Names the copies of inputs that differ from those that the order of the loops brings about.
  void write_conversions(const StagePlan& plan, const Ordering& ordering,
                         ChainWriter& chain) const {
    const std::vector<Traversal::Operand>& operands = plan.traversal.operands;
    std::vector<size_t> turns(ordering.steps.size());
    for (size_t depth = 0; depth < turns.size(); ++depth) {
      turns[ordering.steps[depth].axis] = depth + 1;
    }
    for (size_t first = 0; first < operands.size(); ++first) {
      const Tensor& tensor = model_.pipeline.program.tensor(operands[first].tensor);
      const std::optional<Format>& format = ordering.formats[first];
      // One directive serves all the reads of a tensor, and a mask may be some other stage's read.
      bool is_wanted = tensor.role == Role::Input && format && operands[first].is_read_by_terms &&
                       plan.host == nullptr && is_bold_ &&
                       !draft_.permissions.written().has(plan.stage().name, "convert");
      for (size_t other = 0; other < operands.size(); ++other) {
        is_wanted = is_wanted && (operands[other].tensor != tensor.symbol ||
                                  (other >= first && ordering.formats[other] == format));
      }
      if (is_wanted &&
          format != schedule::transposed_for(*tensor.format, turns_of(operands[first], turns))
                        .value_or(*tensor.format)) {
        chain.add("convert",
                  with_format({tensor.symbol.name()}, *format, tensor.format->index_type));
      }
    }
  }

  /// Adds `if_sparse` to the chain, and gives the chain of the stage that it makes.
  ChainWriter write_push(const StagePlan& plan, const Push& push, ChainWriter& chain) {
    const Stage& stage = plan.stage();
    const std::string name = fresh_tensor(stage, "_push");
    chain.add("if_sparse", {push.frontier.name(), name, push.ratio});
    std::vector<ChainWriter::Argument> order;
    for (const Ordering::Step& step : push.ordering.steps) {
      const schedule::Loop& loop = stage.loops[step.axis];
      if (loop.reduces || uses(stage.reduction->body, loop.variable)) {
        order.emplace_back(loop.variable.name());
      }
    }
    ChainWriter other({.name = name, .location = stage.location});
    other.add("reorder", order)
        .because(fmt::format("while little of `{}` is active, only the rows that it leads to are "
                             "visited",
                             push.frontier.name()));
    return other;
  }

  /// Ends `chain` with `rfactor`, and gives the chain of the stage that takes over its loops.
  ChainWriter write_parts(const StagePlan& plan, Site& site, ChainWriter& chain, Schedule& out) {
    const size_t axis = plan.ordering.steps.front().axis;
    const Traversal::Axis& first = plan.traversal.axes[axis];
    const double parts = parts_for(plan.traversal, axis, model_.machine.target());
    const auto length = static_cast<int64_t>(std::ceil(first.extent / parts));
    const std::string part = chain.fresh_loop("part");
    site.stage = fresh_tensor(plan.stage(), "_part");
    chain.add("split", {first.name, part, first.name, length})
        .add("rfactor", {part, site.stage})
        .add("auto")
        .because(fmt::format("threads share `{}`, each with results of its own", first.name))
        .append_to(out);
    Stage partial{
        .name = site.stage, .location = plan.stage().location, .loops = plan.stage().loops};
    ChainWriter result(partial);
    result.add("parallel", {result.fresh_loop("part")});
    return result;
  }

  void write_threads(const StagePlan& plan, const CpuLoops& loops, Site& site, ChainWriter& chain) {
    const bool shares_elements = plan.ordering.sharing == Sharing::Elements;
    if (plan.place() == Place::Rows) {
      site.strip_stage = sites_.at(plan.host).strip_stage;
      site.strip = sites_.at(plan.host).strip;
    } else if (const std::optional<int64_t> rows = rows_in_strip(model_, plan)) {
      const std::string& first = plan.traversal.axes[loops.order.front()].name;
      site.strip_stage = site.stage;
      site.strip = chain.fresh_loop("strip");
      chain.add("split", {first, site.strip, first, *rows});
      if (shares_elements) {
        chain.add("parallel", {site.strip});
      }
    } else if (loops.rows_per_bundle > 0) {
      chain.add("bundle",
                {plan.traversal.axes[loops.order[plan.carrying]].name, loops.rows_per_bundle});
    } else if (shares_elements && plan.carrying > 0) {
      chain.add("parallel", {plan.traversal.axes[loops.order[plan.carrying]].name});
    } else if (shares_elements && !plan.is_dense) {
      write_tasks(plan, loops, chain);
    }
  }

  void write_stage(const StagePlan& plan, Schedule& out) {
    const Stage& stage = plan.stage();
    ChainWriter chain(stage);
    if (plan.place() == Place::Inline) {
      chain.add("compute_inline").because(reason_for(model_, plan)).append_to(out);
      return;
    }
    const std::optional<Push> push =
        is_for_cpu_ && is_bold_ ? push_for(model_, structure_.keepings, plan) : std::nullopt;
    const CpuLoops loops = plan.is_dense || !is_for_cpu_
                               ? plain_loops(plan.ordering)
                               : map_to_cpu(model_, structure_.keepings, plan);
    // The scheduler of recurrences knows how to share a step that pulls, but not how long its rows
    // are.
    const bool has_long_rows = loops.lanes && loops.order.size() == plan.carrying + 2 &&
                               plan.traversal.axes[loops.lanes->axis].reduces;
    const bool is_pulled_step = stage.recurrence != 0 &&
                                plan.ordering.sharing == Sharing::Elements && !has_long_rows &&
                                loops.rows_per_bundle == 0;
    const bool is_left = plan.is_dense || is_pulled_step || !is_for_cpu_;
    write_place(plan, chain);
    if (!is_left && is_bold_ && !push && !draft_.permissions.written().has(stage.name, "convert") &&
        write_block_tiles(model_, structure_.keepings, plan, chain)) {
      finished_.insert(stage.name);
      chain.append_to(out);
      return;
    }
    const std::optional<ChainWriter> other =
        push ? std::optional(write_push(plan, *push, chain)) : std::nullopt;

    Site& site = sites_[&plan] = {stage.name, loops.order};
    if (plan.ordering.sharing == Sharing::Terms && (!plan.is_dense || !plan.guests.empty())) {
      chain = write_parts(plan, site, chain, out);
    } else if (!is_left) {
      finished_.insert(stage.name);
    }
    if (!plan.is_dense && !is_pulled_step) {
      write_conversions(plan, plan.ordering, chain);
      write_inner_loops(plan, loops, chain);
    }
    if (is_for_cpu_ && !is_pulled_step) {
      write_threads(plan, loops, site, chain);
    }
    if (chain.is_empty() && !is_left) {
      chain.add("compute_root");  // So that it is mentioned, and stays as it is.
    } else if (!chain.is_empty() && is_left) {
      chain.add("auto");
    }
    chain.because(is_bold_ ? reason_for(model_, plan) : "a bolder plan was refused").append_to(out);
    if (other) {
      other->append_to(out);
    }
  }

  const Model& model_;
  const Draft& draft_;
  const Structure& structure_;
  bool is_for_cpu_;
  bool is_bold_;
  std::set<std::string> tensors_;
  std::set<std::string> finished_;
  std::map<const StagePlan*, Site> sites_;
};

}  // namespace

Schedule write_plan(const Model& model, const Draft& draft, const Structure& structure,
                    const Schedule& written, bool is_bold) {
  return PlanWriter(model, draft, structure, is_bold).run(written);
}

}  // namespace weft::autosched
