#include "codegen/passes/edge_sizes.h"

#include <algorithm>
#include <utility>

#include "ir/index/arithmetic.h"
#include "ir/traverse_loops.h"

namespace weft::codegen {
namespace {

using namespace ir;

/// The code grows with the square of the number of sizes.
constexpr int64_t max_sizes = 8;
constexpr uint32_t max_value_size = 100;

/// One small statement, perhaps in vector lanes.
bool is_small(const Block& body) {
  if (body.size() != 1) {
    return false;
  }
  if (const auto* loop = std::get_if<For>(&body.front().node)) {
    return loop->kind == LoopKind::Vectorized && is_small(loop->body);
  }
  const auto* store = std::get_if<Store>(&body.front().node);
  return store != nullptr && store->value->tree_size <= max_value_size;
}

bool only_prefetches(const Stmt& stmt) {
  const auto* loop = std::get_if<For>(&stmt.node);
  return loop != nullptr ? std::ranges::all_of(loop->body, only_prefetches)
                         : std::holds_alternative<Prefetch>(stmt.node);
}

/// Whether all the work of `loop` is an unrolled loop, whose count is one unknown throughout.
bool repeats_partial_tile(const For& loop) {
  if (loop.kind != LoopKind::Serial || loop.body.empty() ||
      !std::all_of(loop.body.begin(), loop.body.end() - 1, only_prefetches)) {
    return false;
  }
  const auto* tile = std::get_if<For>(&loop.body.back().node);
  return tile != nullptr && tile->kind == LoopKind::Unrolled && tile->limit <= max_sizes &&
         as_integer(tile->begin) == 0 && !as_integer(tile->end) && !tile->end->reads_memory &&
         !uses(tile->end, loop.index) && is_small(tile->body);
}

Block one_loop_for_each_size(For loop) {
  For& tile = std::get<For>(loop.body.back().node);
  const Expr size = tile.end;
  const int64_t largest = tile.limit;
  Block smaller;
  for (int64_t count = 1; count <= largest; ++count) {
    tile.end = index_constant(count);
    tile.limit = count;
    smaller = {{Branch{less_equal(tile.end, size), clone({{loop}}), std::move(smaller)}}};
  }
  return smaller;
}

}  // namespace

Block separate_edge_sizes(Block block) {
  Block result;
  for (Stmt& stmt : block) {
    auto* loop = std::get_if<For>(&stmt.node);
    if (loop != nullptr && repeats_partial_tile(*loop)) {
      append(result, one_loop_for_each_size(std::move(*loop)));
      continue;
    }
    for_each_block(stmt, [](Block& inner) { inner = separate_edge_sizes(std::move(inner)); });
    result.push_back(std::move(stmt));
  }
  return result;
}

}  // namespace weft::codegen
