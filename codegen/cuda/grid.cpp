#include "codegen/cuda/grid.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "codegen/cuda/accesses.h"
#include "ir/index/arithmetic.h"
#include "ir/index/interval.h"
#include "ir/index/simplify.h"
#include "ir/target.h"
#include "ir/traverse_loops.h"

namespace weft::codegen::cuda {
namespace {

using namespace ir;

constexpr size_t grid_dimensions = 3;
constexpr int threads_for_parallel = 128;

For* only_parallel_loop(Block& body) {
  For* loop = body.size() == 1 ? std::get_if<For>(&body.front().node) : nullptr;
  return loop != nullptr && loop->kind == LoopKind::Parallel && loop->gpu.unit == GpuUnit::None
             ? loop
             : nullptr;
}

/// Takes a rectangle of `parallel` loops as one range, and splits that into blocks and threads.
For spread_over_threads(For loop) {
  std::vector<Binder> nest{{loop.index, loop.begin, loop.end}};
  std::set<Symbol> indices{loop.index};
  Block body = std::move(loop.body);
  for (For* inner = only_parallel_loop(body); inner != nullptr; inner = only_parallel_loop(body)) {
    if (uses_any(inner->end - inner->begin, indices) || uses_any(inner->begin, indices)) {
      break;
    }
    nest.push_back({inner->index, inner->begin, inner->end});
    indices.insert(inner->index);
    body = Block(std::move(inner->body));
  }
  const std::string name = nest.back().index.name();
  const Symbol block(name + "_block", Scalar::Index);
  const Symbol thread(name + "_thread", Scalar::Index);
  Expr count = index_constant(1);
  Expr rest = var(block) * threads_for_parallel + var(thread);
  Block lets;
  for (const Binder& binder : std::views::reverse(nest)) {
    const Expr extent = maximum(binder.end - binder.begin, index_constant(0));
    const bool is_last = &binder == &nest.front();
    lets.push_back(
        {Let{binder.index, binder.begin + (is_last ? rest : make(Op::Mod, {rest, extent}))}});
    rest = make(Op::FloorDiv, {rest, extent});
    count = count * extent;
  }
  append(lets, std::move(body));
  For threads{.index = thread,
              .begin = index_constant(0),
              .end = minimum(index_constant(threads_for_parallel),
                             count - var(block) * threads_for_parallel),
              .kind = LoopKind::Parallel,
              .body = clone(lets),
              .limit = threads_for_parallel,
              .gpu = {GpuUnit::Threads}};
  return {.index = block,
          .begin = index_constant(0),
          .end = ceil_divide(count, threads_for_parallel),
          .kind = LoopKind::Parallel,
          .body = {{std::move(threads)}},
          .gpu = {GpuUnit::Blocks}};
}

/// The block loop that `body` consists of, but for variables and conditions, which join `binders`.
For* inner_block_loop(Block& body, std::vector<Binder>& binders) {
  for (Stmt& stmt : body) {
    if (const auto* let = std::get_if<Let>(&stmt.node)) {
      const bool is_index = let->value.type() == Scalar::Index;
      binders.push_back(is_index ? Binder{let->name, let->value, let->value + 1}
                                 : Binder{let->name});
    } else if (&stmt != &body.back() && !std::holds_alternative<Comment>(stmt.node)) {
      return nullptr;
    }
  }
  auto* branch = body.empty() ? nullptr : std::get_if<Branch>(&body.back().node);
  if (branch != nullptr && branch->else_body.empty()) {
    return inner_block_loop(branch->then_body, binders);
  }
  For* loop = body.empty() ? nullptr : std::get_if<For>(&body.back().node);
  return loop != nullptr && loop->gpu.unit == GpuUnit::Blocks ? loop : nullptr;
}

void serialize(Block& block, int& threads) {
  for (Stmt& stmt : block) {
    For* loop = std::get_if<For>(&stmt.node);
    if (is_grid_loop(stmt)) {
      loop->kind = LoopKind::Serial;
      loop->gpu = {};
    } else if (is_thread_loop(stmt)) {
      const int64_t warps = ceil_divide(loop->gpu.stride * loop->limit, Gpu::warp_lanes);
      threads = std::max(threads, static_cast<int>(warps) * Gpu::warp_lanes);
    }
    for_each_block(stmt, [&](Block& inner) { serialize(inner, threads); });
  }
}

}  // namespace

bool is_grid_loop(const Stmt& stmt) {
  const For* loop = std::get_if<For>(&stmt.node);
  return loop != nullptr && loop->kind == LoopKind::Parallel && !loop->gpu.is_within_block();
}

void shape_grid(Kernel& kernel, Facts& facts) {
  Block* inside = &kernel.body;
  if (kernel.body.size() == 1 && is_grid_loop(kernel.body.front())) {
    For* loop = &std::get<For>(kernel.body.front().node);
    if (loop->gpu.unit == GpuUnit::None && !any_within(kernel.body.front(), is_thread_loop)) {
      *loop = spread_over_threads(std::move(*loop));
    }
    loop->gpu.unit = GpuUnit::Blocks;
    std::vector<Binder> binders;
    while (loop != nullptr && kernel.grid.size() < grid_dimensions) {
      const Expr bound = bound_outside(loop->end - loop->begin, binders, facts);
      kernel.grid.push_back(bound ? bound - 1 : bound);
      binders.push_back({loop->index, loop->begin, loop->end});
      inside = &loop->body;
      loop = inner_block_loop(loop->body, binders);
    }
  }
  serialize(*inside, kernel.threads);
}

Expr bound_outside(const Expr& value, const std::vector<Binder>& binders, Facts& facts) {
  std::set<Symbol> inner;
  for (const Binder& binder : binders) {
    inner.insert(binder.index);
  }
  const auto is_unknown = [&](const Expr& part) {
    return part->reads_memory || uses_any(part, inner);
  };
  const Expr end = widened(interval_over(value, binders, facts), is_unknown, facts).end;
  return end && !is_unknown(end) ? simplify(end, facts) : Expr();
}

}  // namespace weft::codegen::cuda
