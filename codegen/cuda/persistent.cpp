#include "codegen/cuda/persistent.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "codegen/cuda/accesses.h"
#include "codegen/cuda/device_runs.h"
#include "codegen/cuda/grid.h"
#include "ir/index/arithmetic.h"
#include "ir/let.h"
#include "ir/traverse_loops.h"

namespace weft::codegen::cuda {
namespace {

using namespace ir;

/// For each multiprocessor. More would hide more latency, but make every barrier slower.
constexpr int64_t most_blocks = 2;

/// Replaces the block loops in `block`, whose counts `grid` bounds, by the digits of `task`.
void take_from_task(Block& block, std::span<const Expr> grid, const Expr& task) {
  for (Stmt& stmt : block) {
    For* loop = std::get_if<For>(&stmt.node);
    if (loop == nullptr || loop->gpu.unit != GpuUnit::Blocks) {
      for_each_block(stmt, [&](Block& inner) { take_from_task(inner, grid, task); });
      continue;
    }
    if (grid.empty()) {
      *loop = {loop->index, loop->begin, loop->end, LoopKind::Serial, std::move(loop->body)};
      take_from_task(loop->body, grid, task);
      continue;
    }
    Expr inner_tasks = index_constant(1);
    for (const Expr& count : grid.subspan(1)) {
      inner_tasks = inner_tasks * count;
    }
    take_from_task(loop->body, grid.subspan(1), make(Op::Mod, {task, inner_tasks}));
    Block body{{Let{loop->index, loop->begin + make(Op::FloorDiv, {task, inner_tasks})}}};
    append(body, guarded(less(var(loop->index), loop->end), std::move(loop->body)));
    stmt = {Branch{boolean(true), std::move(body), {}}};
  }
}

class RegionShaper {
 public:
  RegionShaper(Kernel& kernel, Facts& facts)
      : kernel_(kernel), facts_(facts), written_(stored_in(kernel.body)) {}

  /// An upper bound, or an empty Expr if the device alone can tell.
  const Expr& most_tasks() const { return most_tasks_; }

  Block shape(const Block& block) {
    const size_t outer_binders = binders_.size();
    const std::set<Symbol> no_host_buffers;
    const DeviceRuns runs(block, no_host_buffers, written_);
    Block out;
    Expr tasks = index_constant(0);  // Numbering them on lets independent loops run side by side.
    for (size_t position = 0; position < block.size();) {
      const DeviceRuns::Run run = runs.run_from(position);
      Block serial;
      for (const size_t end = std::max(run.end, position + 1); position < end; ++position) {
        const Stmt& stmt = block[position];
        if ((position < run.end && !run.declared_by_host.contains(position)) ||
            std::holds_alternative<Store>(stmt.node)) {
          serial.push_back(stmt);
        } else if (is_grid_loop(stmt)) {
          add_tasks({stmt}, tasks, out);
        } else {
          add_control(stmt, out);
        }
      }
      if (!serial.empty()) {
        add_tasks(std::move(serial), tasks, out);
      }
    }
    binders_.resize(outer_binders);
    return out;
  }

 private:
  void add_control(Stmt stmt, Block& out) {
    if (const auto* buffer = std::get_if<Allocate>(&stmt.node)) {
      add_temporary(*buffer);
      return;
    }
    const auto* let = std::get_if<Let>(&stmt.node);
    const auto* loop = std::get_if<For>(&stmt.node);
    if (let != nullptr && let->value.type().is_index()) {
      binders_.push_back({let->name, let->value, let->value + 1});
    } else if (const Symbol declared = declared_symbol(stmt)) {
      binders_.push_back({declared});
    } else if (loop != nullptr) {
      binders_.push_back({loop->index, loop->begin, loop->end});
    }
    for_each_block(stmt, [&](Block& inner) { inner = shape(inner); });
    out.push_back(std::move(stmt));
  }

  void add_temporary(Allocate buffer) {
    for (Expr& extent : buffer.extents) {
      const Expr end = bound_outside(extent, binders_, facts_);
      if (!end || buffer.memory > MemoryKind::Global) {
        throw Error(
            buffer.location.file ? buffer.location : kernel_.location,
            fmt::format(
                "the blocks of a persistent kernel cannot share `{}`: {}", buffer.buffer.name(),
                end ? "it is not in global memory" : "its size comes from data that is read there"),
            "remove `persistent()`, or store it elsewhere");
      }
      extent = maximum(end - 1, index_constant(0));
    }
    kernel_.temporaries.push_back(std::move(buffer));
  }

  void add_tasks(Block body, Expr& tasks, Block& out) {
    Kernel part{.body = std::move(body)};
    shape_grid(part, facts_);
    kernel_.threads = std::max(kernel_.threads, part.threads);
    if (!part.grid.empty()) {
      const For& outermost = std::get<For>(part.body.front().node);
      part.grid.front() = outermost.end - outermost.begin;
      part.grid.erase(std::ranges::find_if(part.grid, [](const Expr& count) { return !count; }),
                      part.grid.end());
    }
    Expr count = index_constant(1);
    for (Expr& side : part.grid) {
      side = maximum(side, index_constant(0));
      count = count * side;
    }
    const Expr bound = bound_outside(count, binders_, facts_);
    most_tasks_ = most_tasks_ && bound ? maximum(most_tasks_, bound - 1) : Expr();
    const Symbol task("task", Scalar::Index);
    const Expr first = std::exchange(tasks, named("tasks", tasks + count, out));
    take_from_task(part.body, part.grid, var(task) - first);
    out.push_back({clone({{For{.index = task,
                               .begin = first,
                               .end = tasks,
                               .kind = LoopKind::Parallel,
                               .body = std::move(part.body),
                               .gpu = {GpuUnit::Blocks}}}})
                       .front()});
  }

  Kernel& kernel_;
  Facts& facts_;
  std::set<Symbol> written_;
  std::vector<Binder> binders_;
  Expr most_tasks_ = index_constant(1);
};

}  // namespace

void shape_persistent_grid(Kernel& kernel, Facts& facts, const Gpu& gpu) {
  RegionShaper shaper(kernel, facts);
  kernel.body = shaper.shape(kernel.body);
  const Expr whole_device = index_constant(gpu.multiprocessors * most_blocks);
  kernel.grid = {shaper.most_tasks() ? minimum(shaper.most_tasks(), whole_device) : whole_device};
  kernel.barrier = Symbol("barrier", Scalar::U32);
}

}  // namespace weft::codegen::cuda
