#include "codegen/passes/edge_sizes.h"

#include <algorithm>
#include <utility>

#include "codegen/passes/tails.h"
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

/// The innermost unrolled loop of those that are all the work of `loop`, if its count is one
/// unknown throughout.
For* partial_tile_in(For& loop) {
  if (loop.body.empty() || !std::all_of(loop.body.begin(), loop.body.end() - 1, only_prefetches)) {
    return nullptr;
  }
  auto* tile = std::get_if<For>(&loop.body.back().node);
  if (tile == nullptr || tile->kind != LoopKind::Unrolled || tile->limit > max_sizes) {
    return nullptr;
  }
  if (!is_small(tile->body)) {
    tile = partial_tile_in(*tile);
  }
  const bool is_partial = tile != nullptr && as_integer(tile->begin) == 0 &&
                          !as_integer(tile->end) && !tile->end->reads_memory &&
                          !uses(tile->end, loop.index);
  return is_partial ? tile : nullptr;
}

/// `tile` is inside `loop`.
Block one_loop_for_each_size(const For& loop, For& tile) {
  const Expr size = tile.end;
  const int64_t largest = tile.limit;
  const std::optional<int64_t> tail = only_tail(tile);
  Block smaller;
  for (int64_t count = 1; count <= largest; ++count) {
    if (tail && count != tail && count != largest) {
      continue;
    }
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
    const bool is_serial = loop != nullptr && loop->kind == LoopKind::Serial;
    if (For* tile = is_serial ? partial_tile_in(*loop) : nullptr) {
      append(result, one_loop_for_each_size(*loop, *tile));
      continue;
    }
    for_each_block(stmt, [](Block& inner) { inner = separate_edge_sizes(std::move(inner)); });
    result.push_back(std::move(stmt));
  }
  return result;
}

}  // namespace weft::codegen
