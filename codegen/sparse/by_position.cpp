#include "codegen/sparse/by_position.h"

#include <algorithm>
#include <array>
#include <functional>
#include <iterator>
#include <optional>
#include <utility>

#include "codegen/sparse/runtime_calls.h"
#include "codegen/sparse/support.h"
#include "ir/index/arithmetic.h"
#include "ir/instruction_sets.h"
#include "ir/let.h"
#include "ir/traverse_loops.h"

namespace weft::codegen {
namespace {

using namespace ir;

/// Entries that lie along a loop.
struct Weights {
  Expr are_known;
  Expr begin;  // Of their positions.
  Expr end;
  std::function<Expr(const Expr&)> index_at;  // Rises with the position.
};

/// The loop walks a level, and each of its positions counts.
std::optional<Weights> weights_of_level(const For& loop) {
  for (const Iterator& iterator : iterators_of(loop)) {
    const Search& level = iterator.search;
    return Weights{boolean(true), level.begin, level.end, [=](const Expr& position) {
                     return load_index(level.coordinates, position) * iterator.block -
                            iterator.offset;
                   }};
  }
  return std::nullopt;
}

/// The index of each loop of a constant size in `body`, as 0.
Substitution first_of_each_group(const Block& body) {
  Substitution zeros;
  for_each_stmt(body, [&](const Stmt& stmt) {
    if (const auto* loop = std::get_if<For>(&stmt.node); loop != nullptr && loop->limit > 0) {
      zeros[loop->index] = index_constant(0);
    }
  });
  return zeros;
}

/// The loop runs over dense rows, or over groups of them, and the entries of each count.
std::optional<Weights> weights_of_rows(const For& loop) {
  std::set<Symbol> inside = symbols_inside(loop);
  inside.erase(loop.index);
  const Substitution zeros = first_of_each_group(loop.body);
  std::optional<Weights> found;
  const auto consider = [&](const Expr& node) {
    const Expr begin =
        node.op() == Op::Position ? substitute(Search::of(node).begin, zeros) : Expr();
    if (found || !begin || begin.op() != Op::If || begin.arg(1).op() != Op::Cast ||
        uses_any(begin, inside)) {
      return node->reads_memory;
    }
    const Expr start = begin.arg(1).arg(0);
    if (start.op() != Op::Load) {
      return true;
    }
    const Expr& row = start.arg(0);
    const int64_t step =
        as_integer(substitute(row, {{loop.index, var(loop.index) + 1}}) - row).value_or(0);
    const Expr offset = row - var(loop.index) * step;
    if (step < 1 || uses(offset, loop.index)) {
      return true;
    }
    const auto has_row = [&](const Expr& index) {
      return substitute(begin.arg(0), {{loop.index, index}});
    };
    const Expr first = loop.begin * step + offset;
    const Expr last = (loop.end - 1) * step + offset + 1;  // The last group may have only one row.
    found = {both(less(loop.begin, loop.end), both(has_row(loop.begin), has_row(loop.end - 1))),
             load_index(start.symbol(), first), load_index(start.symbol(), last),
             [=](const Expr& position) {
               return floor_divide(search(start.symbol(), first, last, position) - offset, step);
             }};
    return false;
  };
  for_each_stmt(loop.body, [&](const Stmt& stmt) {
    for_each_expr(stmt, [&](const Expr& expr) { walk(expr, consider); });
  });
  return found;
}

/// The block that ends with the lane loop of `loop`, after only variables and conditions, or null.
Block* block_with_lanes(For& loop) {
  const auto is_passable = [](const Stmt& stmt) {
    return std::holds_alternative<Let>(stmt.node) || std::holds_alternative<Comment>(stmt.node) ||
           std::holds_alternative<Prefetch>(stmt.node);
  };
  Block* block = &loop.body;
  while (loop.entries > 0 && !block->empty() &&
         std::all_of(block->begin(), std::prev(block->end()), is_passable)) {
    auto* branch = std::get_if<Branch>(&block->back().node);
    if (branch == nullptr || !branch->else_body.empty()) {
      const auto* inner = std::get_if<For>(&block->back().node);
      return inner != nullptr && inner->is_lane_of_entries ? block : nullptr;
    }
    block = &branch->then_body;
  }
  return nullptr;
}

/// The loop that does all the work of `tasks`, so that each of them can take a part, or null.
/// Around it a parallel task may have what it needs for itself, such as a fiber to append to.
For* divisible_loop(For& tasks) {
  const auto loop = std::ranges::find_if(
      tasks.body, [](const Stmt& stmt) { return std::holds_alternative<For>(stmt.node); });
  if (loop == tasks.body.end()) {
    return nullptr;
  }
  std::set<Symbol> own;
  bool is_alone = true;
  for (const Stmt& stmt : tasks.body) {
    if (&stmt == &*loop || std::holds_alternative<Comment>(stmt.node)) {
      continue;
    }
    own.insert(declared_symbol(stmt));
    const auto* store = std::get_if<Store>(&stmt.node);
    const auto* branch = std::get_if<Branch>(&stmt.node);
    const bool may_fail = branch != nullptr && branch->else_body.empty() &&
                          branch->then_body.size() == 1 &&
                          std::holds_alternative<Return>(branch->then_body[0].node);
    const bool is_private = store != nullptr
                                ? own.contains(store->buffer)
                                : &stmt < &*loop && (may_fail || declared_symbol(stmt));
    is_alone &= tasks.kind == LoopKind::Parallel && is_private;
  }
  return is_alone ? &std::get<For>(loop->node) : nullptr;
}

}  // namespace

void balance_tasks(For& tasks, Block& block) {
  const int64_t entries = std::exchange(tasks.entries_per_task, 0);
  For* loop = divisible_loop(tasks);
  if (loop == nullptr || loop->limit > 0 || loop->begin->reads_memory || loop->end->reads_memory) {
    return;
  }
  std::optional<Weights> weights = weights_of_level(*loop);
  weights = weights ? weights : weights_of_rows(*loop);
  std::set<Symbol> own;
  std::ranges::transform(tasks.body, std::inserter(own, own.end()), declared_symbol);
  own.erase(Symbol());
  const auto is_own = [&](const Expr& expr) { return uses_any(expr, own); };
  if (!weights ||
      std::ranges::any_of(std::array{loop->begin, loop->end, weights->are_known, weights->begin,
                                     weights->end, weights->index_at(index_constant(0))},
                          is_own)) {
    return;
  }
  const auto or_zero = [&](const Expr& value) {
    return make(Op::If, {weights->are_known, value, index_constant(0)});
  };
  const Expr first = named("first_entry", or_zero(weights->begin), block);
  const Expr count = named("entries", or_zero(weights->end - first), block);
  tasks.end = named("tasks", maximum(ceil_divide(count, entries), index_constant(1)), block);

  // Whatever the boundaries are, they rise, so the pieces cover the range once.
  tasks.entries_per_task = entries;  // For the estimate of the loop's work.
  const Expr task = var(tasks.index);
  Block bounds;
  const auto boundary = [&](const char* suffix, const Expr& is_inner, const Expr& number,
                            const Expr& otherwise) {
    return named(loop->index.name() + suffix,
                 make(Op::If, {is_inner, weights->index_at(first + number * entries), otherwise}),
                 bounds);
  };
  const Expr from = boundary("_from", less(index_constant(0), task), task, loop->begin);
  const Expr to = boundary("_to", less(task + 1, tasks.end), task + 1, loop->end);
  loop->begin = maximum(loop->begin, from);
  loop->end = minimum(loop->end, to);
  tasks.body.insert(tasks.body.begin(), bounds.begin(), bounds.end());
}

const For* lane_loop_of(For& loop) {
  const Block* block = block_with_lanes(loop);
  return block != nullptr ? &std::get<For>(block->back().node) : nullptr;
}

std::optional<For> take_lane_loop(For& loop) {
  Block* block = block_with_lanes(loop);
  if (block == nullptr) {
    return std::nullopt;
  }
  For lanes = std::get<For>(std::move(block->back().node));
  block->pop_back();
  append(*block, std::exchange(lanes.body, {}));
  lanes.is_lane_of_entries = false;
  return lanes;
}

Block spread_over_lanes(For& positions, const Target& target) {
  std::optional<For> lanes = take_lane_loop(positions);
  const int64_t count = std::exchange(positions.entries, 0);
  if (!lanes) {
    return {};
  }
  const Symbol group(positions.index.name() + "s", Scalar::Index);
  const Expr first = positions.begin + var(group) * count;
  const Expr entries = positions.end - positions.begin;
  Expr groups = floor_divide(entries, count);
  lanes->end = index_constant(count);
  Block rest;
  // A thread's partial results are its own, so nothing may run outside the thread loop. For a
  // vector, one masked step costs less than a loop whose length cannot be predicted.
  if (lanes->gpu.is_within_block() ||
      (lanes->kind == LoopKind::Vectorized && has_fast_gathers(target, count))) {
    groups = ceil_divide(entries, count);
    lanes->end = minimum(lanes->end, positions.end - first);
  } else {
    rest = clone({{For{positions.index, positions.begin + groups * count, positions.end,
                       LoopKind::Serial, positions.body}}},
                 {{lanes->index, index_constant(0)}});
  }
  lanes->body = clone(positions.body, {{positions.index, first + var(lanes->index)}});
  positions = {.index = group,
               .begin = index_constant(0),
               .end = groups,
               .kind = positions.kind,
               .body = {{std::move(*lanes)}},
               .gpu = positions.gpu};
  return rest;
}

}  // namespace weft::codegen
