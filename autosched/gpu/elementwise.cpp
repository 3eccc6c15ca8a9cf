#include "autosched/gpu/elementwise.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "ir/index/polynomial.h"

namespace weft::autosched::gpu {
namespace {

using ir::ceil_divide;

/// With this much on its way to each of its threads, a multiprocessor hides the latency of memory.
constexpr int64_t bytes_in_flight = 32;
constexpr int64_t most_copies = 4;
constexpr int64_t most_sharing_copies = 8;
/// A larger body has enough loads in flight by itself, and its copies would lack registers.
constexpr double most_copied_reads = 32;
constexpr double tolerated_waste = 0.13;

double reads_of(const Nest& nest) {
  double reads = 0;
  for (const Operand& operand : nest.operands | std::views::drop(1)) {
    reads += operand.reads;
  }
  return reads;
}

int64_t bytes_read_along(const Nest& nest, size_t axis) {
  double bytes = 0;
  for (const Operand& operand : nest.operands | std::views::drop(1)) {
    bytes += has(operand.axes, axis) ? operand.bytes * operand.reads : 0;
  }
  return std::max<int64_t>(static_cast<int64_t>(bytes), nest.result().bytes);
}

/// One loop over all the elements suits rows of any length, for a division in each thread. A
/// stencil keeps its rows, so that the tests at its edges can be left out of most blocks.
bool should_flatten(const Task& task, const Axes& elements, const Spans& spans) {
  const size_t last = elements.back();
  if (spans.size() == 1 || task.stage().member || !task.is_grid()) {
    return false;
  }
  if (task.nest.axes[last].unknowns != 0) {
    return !has_halo(task.nest, last);
  }
  return waste(spans.back().extent, share_threads(spans, task.team.threads).back()) >
         tolerated_waste;
}

/// `count`, halved until each of `work` parts that large still gives `least` threads.
int64_t within_parallelism(int64_t count, double work, double least) {
  return std::min(count, power_of_two_below(work / least));
}

}  // namespace

Reuse choose_reuse(const Nest& nest, const Axes& candidates) {
  const Operand& heaviest = heaviest_operand(nest);
  Reuse best;
  for (const size_t a : candidates) {
    const bool is_shared = nest.reducing_axes() != 0 && !has(heaviest.axes, a);
    if (nest.axes[a].steers || reads_of(nest) > most_copied_reads ||
        !(is_shared || has_halo(nest, a))) {
      continue;
    }
    const int64_t copies =
        std::min(nest.axes[a].extent, is_shared ? most_sharing_copies : most_copies);
    best = copies >= best.copies ? Reuse{a, copies} : best;
  }
  return best;
}

void write_elementwise(Draft& draft, const Task& task) {
  const Model& model = draft.model;
  const Nest& nest = task.nest;
  Loops& loops = draft.loops_of(task.stage());
  const Axes elements = element_axes(nest);
  if (elements.empty()) {
    loops.because("one thread, as nothing in it can run side by side");
    return;
  }
  const size_t last = elements.back();
  const double busy = busy_threads(model, task.team);
  double work = points(nest, elements);
  const int64_t vector =
      task.on_chip.empty() ? within_parallelism(vector_width(model, nest, last), work, busy) : 1;
  work /= static_cast<double>(vector);
  Reuse reuse = choose_reuse(nest, {elements.begin(), elements.end() - 1});
  reuse.copies = within_parallelism(reuse.copies, work, busy);
  work /= static_cast<double>(reuse.copies);

  Spans spans = spans_of(nest, elements);
  spans.back().extent = ceil_divide(spans.back().extent, vector);
  loops.vectorize(spans.back().loop, vector);
  Names inner = names_of(nest, inner_axes(nest));
  if (reuse.copies > 1) {
    Span& rows = spans[std::ranges::find(elements, reuse.axis) - elements.begin()];
    rows.extent = ceil_divide(rows.extent, reuse.copies);
    inner.push_back(loops.unroll(rows.loop, reuse.copies));
  }
  const bool is_flat = should_flatten(task, elements, spans);
  if (is_flat) {
    spans = {loops.fuse(spans, inner, "element")};
  }

  // A reduction goes on for long, so smaller blocks spread it better if there are few.
  const int64_t fitting =
      std::clamp(power_of_two_below(work / busy * usual_block), warp, usual_block);
  const int64_t threads =
      !task.is_grid()
          ? task.team.threads
          : model.pick<int64_t>(task.stage(), "threads",
                                {fitting, fitting == usual_block ? fitting / 2 : 2 * fitting});
  const std::vector<int64_t> counts = share_threads(spans, threads);
  const Names workers = loops.threads(spans, threads);
  // Each copy would divide by the unknown sizes again.
  if (inner.empty() && task.is_grid() && (!is_flat || are_bounded(nest, elements))) {
    // The outermost loop that threads share, and that they have not used up, gives further loads.
    const size_t n =
        std::ranges::find_if(counts, [](int64_t count) { return count > 1; }) - counts.begin();
    const int64_t wanted = std::clamp<int64_t>(
        bytes_in_flight / (vector * bytes_read_along(nest, last)), 1, most_copies);
    int64_t copies = within_parallelism(wanted, work, 4 * busy);
    copies = model.pick<int64_t>(task.stage(), "copies", {copies, copies == 1 ? 2 : copies / 2});
    if (n < spans.size() && waste(spans[n].extent, counts[n] * copies) <= tolerated_waste) {
      inner.push_back(loops.unroll(spans[n].loop, copies));
    }
  }
  loops.finish(task.team, names_of(spans), workers + inner);
  loops.because(fmt::format("neighbouring threads take neighbouring {} along `{}`",
                            vector > 1 ? fmt::format("vectors of {}", vector) : "elements",
                            nest.axes[last].name));
  if (reuse.copies > 1) {
    loops.because(fmt::format("{} values of `{}` share their loads", reuse.copies,
                              nest.axes[reuse.axis].name));
  }
}

void write_plain(Draft& draft, const Task& task) {
  Loops& loops = draft.loops_of(task.stage());
  const Spans spans = spans_of(task.nest, element_axes(task.nest));
  const Names workers = loops.threads(spans, task.team.threads);
  loops.finish(task.team, names_of(spans), workers + names_of(task.nest, inner_axes(task.nest)));
  loops.because("a better schedule was refused, so each thread takes one element");
}

bool may_use_atomics(const Nest& nest) {
  const schedule::Stage& stage = *nest.stage;
  return stage.combine && !nest.keeps_order && (stage.atomic || !stage.tensor.type().is_float());
}

void write_atomic_scatter(Draft& draft, const Task& task) {
  const Nest& nest = task.nest;
  Loops& loops = draft.loops_of(task.stage());
  Axes spread = element_axes(nest);
  Axes serial;
  for (const size_t a : inner_axes(nest)) {
    (is_rectangular(nest, a) ? spread : serial).push_back(a);
  }
  const Spans spans = spans_of(nest, in_memory_order(nest, spread, heaviest_operand(nest)));
  if (!task.stage().atomic) {
    loops.add("atomic");
  }
  const Names workers = loops.threads(spans, task.team.threads);
  loops.finish(task.team, names_of(spans), workers + names_of(nest, serial));
  loops.because(task.stage().atomic
                    ? "threads share the points, and combine them atomically"
                    : "atomic operations give these integers the same result in any order");
}

}  // namespace weft::autosched::gpu
