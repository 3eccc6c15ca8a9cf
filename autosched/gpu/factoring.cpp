#include "autosched/gpu/factoring.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "autosched/dense/reductions.h"
#include "autosched/gpu/elementwise.h"
#include "autosched/gpu/patterns.h"
#include "autosched/gpu/product_tiles.h"
#include "autosched/gpu/reductions.h"
#include "schedule/conversions.h"
#include "schedule/reduction_stages.h"

namespace weft::autosched::gpu {
namespace {

using schedule::Stage;

/// Less is read in the time that a second kernel takes to start.
constexpr double least_points = 1 << 17;
/// The terms that a part should have for each result.
constexpr double least_row_terms = 8192;
constexpr double least_column_terms = 64;
constexpr double least_product_terms = 256;
constexpr double most_growth = 16;

constexpr double most_copied_bytes = 256 << 20;
constexpr double most_copies = 16384;
/// While one thread changes an element in memory, the GPU clears and adds up this many bytes.
constexpr double bytes_in_one_update = 400'000;
/// Atomic operations on fewer elements than this wait for each other.
constexpr double uncontended_elements = 16384;
/// The coordinates of a part, where a level may store very few of them.
constexpr int64_t compressed_coordinates = 256;

class Factorer {
 public:
  Factorer(Draft& draft, const Task& task, const Assumptions& assumptions)
      : draft_(draft),
        model_(draft.model),
        task_(task),
        nest_(task.nest),
        stage_(task.stage()),
        assumptions_(assumptions) {}

  void run() {
    const Pattern pattern = pattern_of(model_, task_);
    if (pattern == Pattern::Sparse) {
      factor_sparse_total();
    } else if (!can_factor(model_, stage_, nest_)) {
      return;
    } else if (pattern == Pattern::Scatter) {
      factor_scatter();
    } else if (nest_.points() >= least_points && are_parts_small()) {
      factor_terms(pattern);
    }
  }

 private:
  /// The partial results have to be fewer than the input's elements, whatever the sizes are.
  bool are_parts_small() const {
    const Axes elements = element_axes(nest_);
    const Operand& heaviest = heaviest_operand(nest_);
    return volume(model_.estimates.shape(stage_.tensor)) <= points(nest_, elements) &&
           std::ranges::all_of(elements, [&](size_t a) {
             return has(heaviest.axes, a) || nest_.axes[a].unknowns == 0;
           });
  }

  void factor_terms(Pattern pattern) {
    const Axes terms = row_axes(nest_);
    const double results = points(nest_, element_axes(nest_));
    const double multiprocessors = model_.request.target.gpu->multiprocessors;
    double blocks = results;
    double least = least_row_terms;
    if (pattern == Pattern::Product) {
      blocks = std::ceil(results / (64 * 64));
      least = least_product_terms;
    } else if (pattern == Pattern::Columns) {
      blocks = results / static_cast<double>(std::min<int64_t>(
                             4 * warp, nest_.axes[element_axes(nest_).back()].extent));
      least = std::max(least_column_terms, least_row_terms * blocks / results);
    } else if (pattern != Pattern::Rows) {
      return;
    }
    const double wanted = (pattern == Pattern::Product ? 2 : 8) * multiprocessors;
    // A guess may be far too large, and should not make the parts so long that there are few.
    const double most_parts = points(nest_, terms) / least;
    const double parts = std::min(
        std::max(wanted / blocks, are_bounded(nest_, terms) ? 0 : most_parts / most_growth),
        most_parts);
    if (std::min(parts, wanted / blocks) < 3 ||
        !model_.decide(stage_, "rfactor", blocks < multiprocessors, true)) {
      return;
    }
    const auto is_long = [&](size_t a) {
      return static_cast<double>(nest_.axes[a].extent) >= parts;
    };
    const auto found = std::ranges::find_if(terms, is_long);
    const size_t axis = found != terms.end() ? *found : std::ranges::max(terms, {}, [&](size_t a) {
      return nest_.axes[a].extent;
    });
    if (!is_rectangular(nest_, axis)) {
      return;
    }
    const std::string& loop = nest_.axes[axis].name;
    Loops& loops = draft_.loops_of(stage_);
    const std::string part = loops.chain().fresh_loop(loop + "_part");
    const int64_t size = power_of_two_above(
        static_cast<int64_t>(static_cast<double>(nest_.axes[axis].extent) / parts));
    loops.add("split", {loop, part, loop, size}).add("rfactor", {part, part_name()});
    loops.because(fmt::format("too few results to fill the GPU, so blocks share `{}`", loop));
  }

  /// Neighbouring points go to different copies. So there is a fixed number of those, and the
  /// threads that fill them read side by side.
  void factor_scatter() {
    const Region& shape = model_.estimates.shape(stage_.tensor);
    const auto bound = assumptions_.most_elements.find(stage_.tensor.name());
    const bool is_exact = std::ranges::none_of(shape, &Range::unknowns);
    if (!is_exact && bound == assumptions_.most_elements.end()) {
      return;
    }
    const double elements = is_exact ? volume(shape) : static_cast<double>(bound->second);
    const double bytes = elements * stage_.tensor.type().bytes();
    const Axes terms = inner_axes(nest_);
    const size_t axis = std::ranges::max(std::views::reverse(terms), {},
                                         [&](size_t a) { return nest_.axes[a].extent; });
    const double updates = points(nest_, terms);
    const double wanted = may_use_atomics(nest_)
                              ? std::min(uncontended_elements / elements, updates / (16 * elements))
                              : std::sqrt(updates * bytes_in_one_update / bytes);
    const int64_t copies =
        power_of_two_below(std::min({wanted, most_copies, most_copied_bytes / bytes,
                                     static_cast<double>(nest_.axes[axis].extent)}));
    if (copies == 1 || !is_rectangular(nest_, axis) ||
        !model_.decide(stage_, "rfactor", true, true)) {
      return;
    }
    Loops& loops = draft_.loops_of(stage_);
    loops.add("rfactor", {loops.split(nest_.axes[axis].name, "_part", copies), part_name()});
    loops.because(may_use_atomics(nest_)
                      ? fmt::format("{} copies keep the atomic operations apart", copies)
                      : fmt::format("{} copies take the place of atomic operations, whose order "
                                    "would change the bits",
                                    copies));
  }

  /// A reduction over all of a sparse tensor gets a partial result for each of its rows.
  void factor_sparse_total() {
    if (!stage_.reduction || !stage_.indices.empty() || !schedule::combining_op(stage_) ||
        !is_rectangular(nest_, 0)) {
      return;
    }
    std::string loop = nest_.axes.front().name;
    Loops& loops = draft_.loops_of(stage_);
    if (schedule::walks_entries(model_.pipeline, stage_, stage_.loops.front().variable)) {
      const std::string part = loops.chain().fresh_loop(loop + "_part");
      loops.add("split", {loop, part, loop, compressed_coordinates});
      loop = part;
    }
    loops.add("rfactor", {loop, part_name()});
    loops.because(fmt::format("there is one result, so each `{}` first gets its own", loop));
  }

  std::string part_name() {
    return draft_.fresh_stage(stage_.name.substr(0, stage_.name.find('.')) + "_part");
  }

  Draft& draft_;
  const Model& model_;
  const Task& task_;
  const Nest& nest_;
  const Stage& stage_;
  const Assumptions& assumptions_;
};

}  // namespace

void factor_reductions(Draft& draft, const Written& written, const Assumptions& assumptions) {
  const Model& model = draft.model;
  const Freedoms freedoms = find_freedoms(model.estimates, written);
  for (const Stage& stage : model.pipeline.stages) {
    const bool is_free =
        written.is_open(stage) && !written.caution().covers(stage.name) &&
        freedoms.at(&stage).may_use_threads && written.hosting_loops(stage.name).empty() &&
        stage.relations.empty() && !stage.strict && !stage.accumulate &&
        std::ranges::count(stage.loops, ir::LoopKind::Serial, &schedule::Loop::kind) ==
            std::ssize(stage.loops);
    if (is_free && (stage.reduction || stage.combine)) {
      const Task task = whole_task(model, stage);
      Factorer(draft, task, assumptions).run();
    }
  }
}

bool wants_copies(const Model& model, const Task& task) {
  return pattern_of(model, task) == Pattern::Scatter && !may_use_atomics(task.nest) &&
         can_factor(model, task.stage(), task.nest);
}

}  // namespace weft::autosched::gpu
