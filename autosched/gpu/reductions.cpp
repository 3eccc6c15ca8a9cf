#include "autosched/gpu/reductions.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "autosched/gpu/elementwise.h"
#include "ir/index/polynomial.h"

namespace weft::autosched::gpu {
namespace {

using ir::ceil_divide;

/// Enough to have several vectors in flight, and to repay the combining at the end.
constexpr double elements_in_thread = 16;
/// A warp needs no barrier, so it takes up to twice as many.
constexpr double longest_warp_row = 2 * elements_in_thread * warp;
/// A row that is likely to be longer may be very long, which a warp would be too slow for.
constexpr double longest_guessed_warp_row = 256;
/// A block of this size may give each thread 128 registers, and half of them are for the rows.
constexpr int64_t widest_holding_block = 512;
constexpr double most_held_elements = 64;
constexpr int64_t vectors_in_flight = 4;

int64_t threads_for(const Model& model, const Task& task, const Row& row) {
  const auto vectors = static_cast<int64_t>(row.length / static_cast<double>(row.vector));
  if (!task.is_grid()) {
    return std::min(row.count > 1 ? warp : task.team.threads, power_of_two_above(vectors / 2));
  }
  const double longest =
      row.is_bounded ? longest_warp_row / std::max(row.held, 1) : longest_guessed_warp_row;
  int64_t threads =
      row.length <= longest
          ? std::min(warp, power_of_two_above(vectors))
          : std::clamp(power_of_two_below(row.length / elements_in_thread),
                       row.is_bounded ? 2 * warp : usual_block / 2, widest_holding_block);
  while (row.count * static_cast<double>(threads) < busy_threads(model, task.team) &&
         2 * threads <= std::min<int64_t>(vectors, model.request.target.gpu->max_block_threads)) {
    threads *= 2;
  }
  std::vector<int64_t> ranked{threads};
  for (const int64_t other : {2 * threads, threads / 2}) {
    if (other > 1 && other <= std::min(vectors, widest_holding_block)) {
      ranked.push_back(other);
    }
  }
  return model.pick(task.stage(), "threads for a row", ranked);
}

}  // namespace

std::string RowTeam::describe() const {
  if (threads == 1 || threads == warp) {
    return threads == 1 ? "a thread" : "a warp";
  }
  return fmt::format(fmt::runtime(threads < warp ? "a group of {} lanes" : "a block of {} threads"),
                     threads);
}

RowTeam team_of(int64_t threads, const Row& row) {
  const double room =
      most_held_elements * static_cast<double>(std::min(threads, widest_holding_block));
  // A row that need not be held is unrolled only if that is short.
  const double elements = row.length * (row.held > 0 ? row.held : 2);
  return {threads, row.vector, row.is_bounded && elements <= room};
}

RowTeam choose_row_team(const Model& model, const Task& task, const Row& row) {
  return team_of(threads_for(model, task, row), row);
}

Names spread_over_row(Loops& loops, Spans row, const RowTeam& team, bool may_fuse) {
  loops.vectorize(row.back().loop, team.vector);
  row.back().extent = ceil_divide(row.back().extent, team.vector);
  if (row.size() > 1 && may_fuse && team.threads > 1 &&
      (team.holds || row.back().extent < vectors_in_flight * team.threads)) {
    row = {loops.fuse(row, {}, "place")};
  }
  const Span& last = row.back();
  const std::string worker = team.is_within_warp() ? loops.lanes(last.loop, team.threads)
                                                   : loops.threads(last.loop, team.threads);
  if (!team.holds) {
    const int64_t steps = last.extent / team.threads;
    return names_of(row) +
           Names{loops.unroll(last.loop, steps > 1 ? std::min(steps, vectors_in_flight) : 1),
                 worker};
  }
  for (const Span& span : row) {
    if (span.extent > (&span == &last ? team.threads : 1)) {
      loops.add("unroll", {span.loop});
    }
  }
  return names_of(row) + Names{worker};
}

std::string spread_rows(Loops& loops, const Task& task, Spans rows, const RowTeam& team,
                        const Names& inner) {
  if (!team.is_within_warp() || rows.empty() || task.team.kind == Team::Warp) {
    return loops.finish(task.team, names_of(rows), inner);
  }
  if (rows.size() > 1 && task.is_grid() && !task.stage().member) {
    rows = {loops.fuse(rows, inner, "row")};
  }
  const int64_t threads = task.is_grid() ? block_of_rows : task.team.threads;
  Names workers = loops.threads(rows, threads / team.threads);
  const std::string block = loops.finish(task.team, names_of(rows), workers + inner);
  std::erase(workers, "");
  return workers.empty() ? block : workers.back();
}

Axes row_axes(const Nest& nest) {
  return in_memory_order(nest, inner_axes(nest), heaviest_operand(nest));
}

bool may_fuse(const Nest& nest, const Axes& axes) {
  return std::ranges::all_of(axes, [&](size_t a) { return is_rectangular(nest, a); });
}

void write_row_reduction(Draft& draft, const Task& task) {
  const Nest& nest = task.nest;
  const Axes elements = element_axes(nest);
  const Axes along = row_axes(nest);
  const Reuse reuse = choose_reuse(nest, elements);
  const Row row{points(nest, along), points(nest, elements) / static_cast<double>(reuse.copies),
                task.on_chip.empty() ? vector_width(draft.model, nest, along.back()) : 1,
                are_bounded(nest, along)};
  RowTeam team = choose_row_team(draft.model, task, row);
  team.holds = team.holds && reuse.copies == 1;

  Loops& loops = draft.loops_of(task.stage());
  Names inner = spread_over_row(loops, spans_of(nest, along), team, may_fuse(nest, along));
  Spans rows = spans_of(nest, elements);
  if (reuse.copies > 1) {
    Span& shared = rows[std::ranges::find(elements, reuse.axis) - elements.begin()];
    shared.extent = ceil_divide(shared.extent, reuse.copies);
    inner.push_back(loops.unroll(shared.loop, reuse.copies));
  }
  spread_rows(loops, task, rows, team, inner);
  loops.because(fmt::format("{} reads along `{}` for {}", team.describe(),
                            nest.axes[along.back()].name,
                            reuse.copies > 1   ? fmt::format("{} results at once", reuse.copies)
                            : elements.empty() ? "the one result"
                                               : "each result"));
}

int64_t columns_in_block(const Model& model, const Task& task) {
  const Nest& nest = task.nest;
  const Axes elements = element_axes(nest);
  const double blocks = busy_threads(model, task.team) / static_cast<double>(task.team.threads);
  const int64_t vector =
      std::min(task.on_chip.empty() ? vector_width(model, nest, elements.back()) : 1,
               power_of_two_below(points(nest, elements) / (blocks * warp)));
  return std::min(vector * warp, power_of_two_above(nest.axes[elements.back()].extent));
}

void write_column_reduction(Draft& draft, const Task& task) {
  const Model& model = draft.model;
  const Nest& nest = task.nest;
  const Axes elements = element_axes(nest);
  const Axes terms = inner_axes(nest);
  const Axis& down =
      nest.axes[std::ranges::max(terms, {}, [&](size_t a) { return nest.axes[a].extent; })];
  const Axis& across = nest.axes[elements.back()];
  const int64_t columns = columns_in_block(model, task);
  const int64_t lanes = std::min(columns, warp);
  const Reuse reuse = choose_reuse(nest, {elements.begin(), elements.end() - 1});

  const double blocks = points(nest, elements) / static_cast<double>(columns * reuse.copies);
  const bool has_few_blocks =
      task.is_grid() && blocks * usual_block < busy_threads(model, task.team) && reuse.copies == 1;
  const int64_t threads =
      has_few_blocks ? model.request.target.gpu->max_block_threads : task.team.threads;
  const int64_t slices = std::min(
      threads / lanes, power_of_two_below(static_cast<double>(down.extent) / vectors_in_flight));

  Loops& loops = draft.loops_of(task.stage());
  const Loops::Tile tile = loops.tile({{across.name, lanes, 1, columns / lanes}});
  const std::string slice = loops.threads(down.name, slices);
  const Names copies{loops.unroll(down.name, reuse.copies > 1 ? 1 : vectors_in_flight),
                     loops.unroll(nest.axes[reuse.axis].name, reuse.copies)};
  loops.finish(task.team, names_of(nest, elements),
               names_of(nest, terms) + Names{slice} + tile.threads + copies);
  loops.because(
      fmt::format("a block reads {} columns along `{}`, and {} threads share `{}` for each",
                  columns, across.name, slices, down.name));
}

}  // namespace weft::autosched::gpu
