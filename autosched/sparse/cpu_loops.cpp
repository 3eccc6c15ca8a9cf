#include "autosched/sparse/cpu_loops.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "autosched/sparse/operand_reading.h"
#include "ir/instruction_sets.h"
#include "ir/traverse.h"
#include "schedule/conversions.h"

namespace weft::autosched {
namespace {

using namespace ir;
using Kind = Ordering::Step::Kind;
using Place = Keeping::Place;
using Step = Ordering::Step;

/// Vectors in a register tile, and in one whose extent is only a guess.
constexpr int64_t most_tile_vectors = 8;
constexpr int64_t usual_tile_vectors = 4;
constexpr int64_t tile_rows = 4;
/// More lanes than this gain nothing on a walk, since each has to load its own operand.
constexpr int64_t entry_lanes = 4;
/// Shorter rows lose more on the second loop, for the entries that are left, than lanes gain.
constexpr double least_entries_for_lanes = 12;
constexpr double least_even_entries_for_lanes = 8;
constexpr double most_even_skew = 1.1;
/// Where one instruction gathers under a mask, there is no second loop.
constexpr int64_t gathered_lanes = 8;
constexpr double least_entries_to_gather = 3.5;
constexpr double least_rows_to_bundle = 64;
constexpr double most_entries_to_bundle = 256;
/// A task should dwarf the search for its bounds, as far as that leaves enough of them to balance.
constexpr double least_task_cycles = 8000;
constexpr double most_task_cycles = 64000;
constexpr double wanted_tasks = 32;
/// A dense product reads all of its other operand for each strip.
constexpr int64_t least_rows_of_a_product = 32;
/// For a result whose fibers run along the loop that is shared: each task opens one.
constexpr int64_t coordinates_per_task = 1024;

int64_t power_of_two(double wanted, int64_t least, int64_t most) {
  const auto whole = static_cast<uint64_t>(std::clamp<double>(std::ceil(wanted), least, most));
  return std::min(static_cast<int64_t>(std::bit_ceil(whole)), most);
}

class CpuMapper {
 public:
  CpuMapper(const Model& model, const Keepings& keepings, const StagePlan& plan)
      : model_(model),
        setting_{model, keepings},
        plan_(plan),
        traversal_(plan.traversal),
        stage_(plan.stage()),
        steps_(plan.ordering.steps),
        lanes_(model.machine.lanes(std::max(traversal_.value_bytes, 4))),
        loops_(plain_loops(plan.ordering)) {}

  CpuLoops run() {
    if (steps_.empty() || stage_.loops[steps_.back().axis].kind != LoopKind::Serial) {
      return std::move(loops_);
    }
    const Step& last = steps_.back();
    const bool reduces = traversal_.axes[last.axis].reduces;
    const bool may_reassociate = stage_.reduction && !stage_.strict;
    if (is_dense_element(last)) {
      add_tile();
    } else if (reduces && may_reassociate && is_plain(last, Kind::Dense)) {
      add_partial_sums(last);
    } else if (reduces && suits_bundles(last) &&
               model_.decide(stage_, "bundles", gains_from_bundles(last), true)) {
      loops_.rows_per_bundle = model_.pick<int64_t>(stage_, "rows in a bundle", {8, 16, 4});
    } else if (reduces && may_reassociate && is_plain(last, Kind::Walk) && suits_lanes(last)) {
      const bool gathers = has_fast_gathers(model_.machine.target(), gathered_lanes);
      loops_.lanes = {last.axis, gathers ? gathered_lanes : std::min(entry_lanes, lanes_)};
      if (!model_.decide(stage_, "lanes", has_long_rows(last, gathers), true)) {
        loops_.lanes.reset();
      }
    }
    add_prefetches();
    return std::move(loops_);
  }

 private:
  static bool is_plain(const Step& step, Kind kind) { return step.kind == kind && !step.probes; }

  bool is_dense_element(const Step& step) const {
    const bool steers = std::ranges::any_of(
        traversal_.axes, [&](const auto& axis) { return (axis.steered & bit(step.axis)) != 0; });
    return is_plain(step, Kind::Dense) && !traversal_.axes[step.axis].reduces && !steers &&
           !format_of(setting_, stage_.tensor) && plan_.place() != Place::Element;
  }

  /// The dense loops at the end fill registers while the reduction loops just outside them run.
  void add_tile() {
    const Traversal::Axis& along = traversal_.axes[steps_.back().axis];
    size_t first = steps_.size() - 1;
    const bool has_rows = first > plan_.pinned && is_dense_element(steps_[first - 1]);
    first -= has_rows ? 1 : 0;
    const size_t fixed = std::max<size_t>(plan_.pinned, rows_in_strip(model_, plan_) ? 1 : 0);
    size_t outside = first;
    while (stage_.reduction && outside > fixed &&
           traversal_.axes[steps_[outside - 1].axis].reduces) {
      --outside;
    }
    int64_t vectors =
        along.is_certain || along.extent > static_cast<double>(most_tile_vectors * lanes_)
            ? most_tile_vectors
            : usual_tile_vectors;
    if (outside == first) {
      vectors = 2;
    } else if (has_rows && plan_.guests.empty()) {
      loops_.copies = {steps_[first].axis, tile_rows};
      vectors = most_tile_vectors / tile_rows;
    }
    std::rotate(loops_.order.begin() + outside, loops_.order.begin() + first, loops_.order.end());
    if (along.extent > 1) {
      loops_.lanes = {steps_.back().axis, power_of_two(along.extent, 2, vectors * lanes_)};
    }
  }

  void add_partial_sums(const Step& last) {
    const double extent = traversal_.axes[last.axis].extent;
    const bool is_long = extent >= static_cast<double>(4 * lanes_);
    if (extent >= entry_lanes) {
      loops_.lanes = {last.axis, power_of_two(extent, 2, is_long ? 2 * lanes_ : lanes_)};
    }
  }

  /// Whether the walk's entries can be taken several at once, with no lane left out.
  bool suits_lanes(const Step& walk) const {
    const auto tests_more = [&](const Expr& condition) {
      return condition.op() != Op::Stored && uses(condition, stage_.loops[walk.axis].variable);
    };
    const auto is_hosted_here = [&](const StagePlan* guest) {
      return guest->place() == Place::Element &&
             (operand_reading(plan_, *guest).used & bit(walk.axis)) != 0;
    };
    const auto scatters = [&](size_t depth) {
      return traversal_.axes[steps_[depth].axis].reduces &&
             !traversal_.axes[steps_[depth + 1].axis].reduces;
    };
    for (size_t depth = 0; depth + 1 < steps_.size(); ++depth) {
      if (scatters(depth)) {
        return false;
      }
    }
    const LevelFormat& level = plan_.ordering.formats[walk.driver]->levels.back();
    const auto& tensors = model_.pipeline.program.tensors;
    const auto source = tensors.find(traversal_.operands[walk.driver].tensor);
    if (source != tensors.end() && source->second.known_entries) {
      return false;  // They are about to be written out.
    }
    return traversal_.value_bytes >= 4 && level.kind == LevelKind::Compressed && level.block == 1 &&
           traversal_.axes[walk.axis].steered == 0 && !format_of(setting_, stage_.tensor) &&
           !contains(stage_.reduction->body, Op::Reduce) &&
           std::ranges::none_of(conjuncts_of(stage_.reduction->where), tests_more) &&
           std::ranges::none_of(plan_.guests, is_hosted_here);
  }

  /// Whether the stage is one walk for each row of a `const` matrix, with the rows in any order.
  bool suits_bundles(const Step& walk) const {
    if (!stage_.reduction || steps_.size() != plan_.carrying + 2 || plan_.pinned > plan_.carrying ||
        !is_plain(walk, Kind::Walk) || !suits_lanes(walk) || !plan_.guests.empty() ||
        plan_.place() != Place::Root ||
        (stage_.recurrence != 0 && plan_.ordering.sharing != Ordering::Sharing::Elements)) {
      return false;
    }
    const Step& rows = steps_[plan_.carrying];
    const Traversal::Operand& matrix = traversal_.operands[walk.driver];
    const std::vector<LevelFormat>& levels = plan_.ordering.formats[walk.driver]->levels;
    const auto varies = [&](const Traversal::Operand& operand) {
      const Tensor& tensor = model_.pipeline.program.tensor(operand.tensor);
      return tensor.role != Role::Input || !tensor.is_const;
    };
    const Indices both = bit(rows.axis) | bit(walk.axis);
    return is_dense_element(rows) && levels.size() == 2 && levels[0].kind == LevelKind::Dense &&
           matrix.used == both && matrix.plain == both && !varies(matrix) &&
           std::ranges::any_of(traversal_.operands, varies);
  }

  /// A long row fills vectors by itself, and one that is far longer than the rest stays scalar.
  bool gains_from_bundles(const Step& walk) const {
    const Statistics& statistics = traversal_.operands[walk.driver].statistics;
    const int top = plan_.ordering.formats[walk.driver]->levels.front().dimension;
    const Statistics::Dimension& rows = statistics.dimensions[top];
    return rows.extent >= least_rows_to_bundle &&
           statistics.entries.likely <= most_entries_to_bundle * rows.extent &&
           rows.degree.likely <= statistics.entries.likely / 4;
  }

  bool has_long_rows(const Step& walk, bool gathers) const {
    const double rows = steps_.size() > 1 ? steps_[steps_.size() - 2].survivors : 1;
    const Statistics& statistics = traversal_.operands[walk.driver].statistics;
    const int top = plan_.ordering.formats[walk.driver]->levels.front().dimension;
    const bool is_even = statistics.dimensions[top].skew <= most_even_skew;
    return walk.iterations / rows >= (gathers   ? least_entries_to_gather
                                      : is_even ? least_even_entries_for_lanes
                                                : least_entries_for_lanes);
  }

  /// The processor cannot guess which rows of a dense operand a walk will pick.
  void add_prefetches() {
    const auto walk = std::find_if(steps_.rbegin(), steps_.rend(),
                                   [](const Step& step) { return step.kind != Kind::Dense; });
    if (walk == steps_.rbegin() || walk == steps_.rend() || walk->kind != Kind::Walk ||
        plan_.place() == Place::Element) {
      return;
    }
    Indices inside = 0;
    std::for_each(steps_.rbegin(), walk, [&](const Step& step) { inside |= bit(step.axis); });
    for (const Traversal::Operand& operand : traversal_.operands) {
      const Keeping* keeping = keeping_of(setting_, operand.tensor);
      const double element_bytes = operand.tensor.type().bytes();
      const double row_bytes = traversal_.volume(operand.used & inside) * element_bytes;
      const bool is_gathered = (operand.used & bit(walk->axis)) != 0 &&
                               (operand.used & inside) != 0 &&
                               is_subset(operand.subscripts.back(), inside);
      if (is_gathered && operand.is_read_by_terms && !format_of(setting_, operand.tensor) &&
          (keeping == nullptr || keeping->place == Place::Root) &&
          !model_.pipeline.program.tensor(operand.tensor).is_hidden &&
          operand.tensor.name().find('.') == std::string::npos &&
          model_.machine.level_holding(operand.statistics.volume() * element_bytes) > L2 &&
          std::ranges::count(loops_.prefetches, operand.tensor, &CpuLoops::Prefetch::tensor) == 0 &&
          model_.decide(stage_, "prefetch " + operand.tensor.name(), true, true)) {
        const bool is_short = row_bytes <= 2 * model_.machine.target().cache_line_bytes;
        loops_.prefetches.push_back({operand.tensor, walk->axis, is_short ? 12 : 8});
      }
    }
  }

  const Model& model_;
  const Setting setting_;
  const StagePlan& plan_;
  const Traversal& traversal_;
  const schedule::Stage& stage_;
  const std::vector<Step>& steps_;
  int64_t lanes_;
  CpuLoops loops_;
};

/// The entries that `split_pos` would count along the outermost loop, or 0 if it would not act.
double entries_along_first_loop(const StagePlan& plan) {
  const Step& first = plan.ordering.steps.front();
  if (first.probes || first.kind == Kind::Merge) {
    return 0;
  }
  if (first.kind == Kind::Walk) {
    return first.iterations;
  }
  for (size_t operand = 0; operand < plan.ordering.formats.size(); ++operand) {
    const std::optional<Format>& format = plan.ordering.formats[operand];
    const Traversal::Operand& read = plan.traversal.operands[operand];
    if (format && format->levels.size() > 1 && format->levels[0].kind == LevelKind::Dense &&
        format->levels[0].block == 1 && schedule::is_walked(format->levels[1]) &&
        read.subscripts[format->levels[0].dimension] == bit(first.axis) &&
        (read.plain & bit(first.axis)) != 0) {
      // Where most rows are empty, they and not the entries are the work.
      const double entries = read.statistics.entries.likely;
      return entries >= first.iterations ? entries : 0;
    }
  }
  return 0;
}

}  // namespace

CpuLoops plain_loops(const Ordering& ordering) {
  CpuLoops loops;
  for (const Step& step : ordering.steps) {
    loops.order.push_back(step.axis);
  }
  return loops;
}

CpuLoops map_to_cpu(const Model& model, const Keepings& keepings, const StagePlan& plan) {
  return CpuMapper(model, keepings, plan).run();
}

void write_inner_loops(const StagePlan& plan, const CpuLoops& loops, ChainWriter& chain) {
  const std::vector<Traversal::Axis>& axes = plan.traversal.axes;
  std::vector<ChainWriter::Argument> names;
  for (const size_t axis : loops.order) {
    names.emplace_back(axes[axis].name);
  }
  if (loops.copies) {
    const std::string& outer = axes[loops.copies->axis].name;
    const std::string inner = chain.fresh_loop(outer + "_copy");
    chain.add("split", {outer, outer, inner, loops.copies->count}).add("unroll", {inner});
    names.emplace_back(inner);
  }
  if (loops.copies || !std::ranges::is_sorted(loops.order)) {
    chain.add("reorder", names);
  }
  for (const Step& step : plan.ordering.steps) {
    if (step.merge != MergeMethod::Automatic) {
      chain.add("merge", {axes[step.axis].name, step.merge == MergeMethod::Fingers  ? "fingers"
                                                : step.merge == MergeMethod::Gallop ? "gallop"
                                                                                    : "lookup"});
    }
  }
  if (loops.lanes) {
    chain.add("vectorize", {axes[loops.lanes->axis].name, loops.lanes->count});
  }
  for (const CpuLoops::Prefetch& prefetch : loops.prefetches) {
    chain.add("prefetch", {prefetch.tensor.name(), axes[prefetch.axis].name, prefetch.distance});
  }
}

void write_tasks(const StagePlan& plan, const CpuLoops& loops, ChainWriter& chain) {
  const size_t axis = loops.order.front();
  const std::string& name = plan.traversal.axes[axis].name;
  const auto is_this = [&](const auto& group) { return group && group->axis == axis; };
  const bool is_whole =
      axis == plan.ordering.steps.front().axis && !is_this(loops.lanes) && !is_this(loops.copies);
  const double entries = is_whole ? entries_along_first_loop(plan) : 0;
  const bool opens_fibers = plan.ordering.has_sparse_result && plan.stage().indices.size() == 1;
  if (entries > 0) {
    const std::string task = chain.fresh_loop("task");
    const double cycles = std::max(plan.ordering.loop_cycles, 1.0);
    const double per_task =
        std::clamp(cycles / wanted_tasks, least_task_cycles, most_task_cycles) * entries / cycles;
    chain.add("split_pos", {name, task, name, power_of_two(per_task, 16, 4096)})
        .add("parallel", {task});
  } else if (opens_fibers && plan.ordering.steps.front().kind == Kind::Dense) {
    const std::string task = chain.fresh_loop("task");
    chain.add("split", {name, task, name, coordinates_per_task}).add("parallel", {task});
  } else {
    chain.add("parallel", {name});
  }
}

std::optional<int64_t> rows_in_strip(const Model& model, const StagePlan& plan) {
  int64_t least = 1;
  double bytes = 0;
  for (const StagePlan* guest : plan.guests) {
    if (guest->place() == Place::Rows) {
      least = guest->is_dense && guest->stage().reduction ? least_rows_of_a_product : least;
      bytes += bytes_of(guest->traversal.result.statistics, guest->keeping->format,
                        guest->stage().tensor.type().bytes());
    }
  }
  if (bytes == 0) {
    return std::nullopt;
  }
  const double rows = plan.traversal.axes[plan.ordering.steps.front().axis].extent;
  const double fitting = rows * model.machine.capacity(L2) / 4 / bytes;
  const double balanced = rows / (16 * std::max(model.machine.target().cores, 2));
  return power_of_two(std::min(fitting, balanced), least, 4096);
}

}  // namespace weft::autosched
