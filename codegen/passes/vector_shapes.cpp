#include "codegen/passes/vector_shapes.h"

#include <utility>

#include <algorithm>
#include "codegen/passes/tails.h"
#include "ir/index/arithmetic.h"
#include "ir/index/polynomial.h"
#include "ir/traverse_loops.h"

namespace weft::codegen {
namespace {

using namespace ir;
using Buffers = VectorValues::Buffers;

SpareLanes spare_lanes_of(const Symbol& buffer, const Buffers& buffers) {
  const auto found = buffers.find(buffer);
  return found != buffers.end() ? found->second : SpareLanes::None;
}

/// The body of `loop` from iteration `first` on, as a loop of `lanes` lanes.
Stmt piece_of(const For& loop, const Expr& first, const Expr& begin, const Expr& end,
              int64_t lanes) {
  const Symbol lane(loop.index.name(), Scalar::Index);
  return {For{lane, begin, end, LoopKind::Vectorized,
              clone(loop.body, {{loop.index, first + var(lane)}}), lanes}};
}

/// Whether lanes past the loop's bounds would touch only spare elements.
bool can_run_every_lane(const For& loop, const Store& store, const Buffers& buffers) {
  const auto is_spare = [&](const Symbol& buffer, const Expr& index) {
    const auto parts = Polynomial(index).linear_in(loop.index);
    return spare_lanes_of(buffer, buffers) == SpareLanes::Unused && parts &&
           parts->coefficient.as_constant() == 1;
  };
  bool is_harmless = is_spare(store.buffer, store.index);
  walk(store.value, [&](const Expr& node) {
    if (!uses(node, loop.index)) {
      return false;
    }
    // A lane's own number could make a read of another buffer conditional.
    const bool is_load = node.op() == Op::Load;
    is_harmless &= is_load ? is_spare(node.symbol(), node.arg(0)) : node.op() != Op::Var;
    return !is_load;
  });
  return is_harmless;
}

/// Spares the inner loop of an edge tile a branch for each of its registers, which have `lanes`.
Block with_every_lane(const For& loop, int64_t lanes) {
  const Expr zero = index_constant(0);
  const int64_t needed =
      std::clamp<int64_t>(as_integer(loop.end).value_or(loop.limit), 1, loop.limit);
  const int64_t count = std::min(ceil_divide(needed, lanes) * lanes, loop.limit);
  return guarded(less(loop.begin, loop.end),
                 {piece_of(loop, zero, zero, index_constant(count), count)});
}

/// A mask that is a constant needs no masked store.
Block whole_or_tail(const For& loop, int64_t tail) {
  const Expr zero = index_constant(0);
  const auto first = [&](int64_t count) {
    return Block{piece_of(loop, zero, zero, index_constant(count), loop.limit)};
  };
  return {{Branch{less_equal(index_constant(loop.limit), loop.end), first(loop.limit),
                  guarded(less(zero, loop.end), first(tail))}}};
}

/// A tile stays in registers only while all of its offsets are constants.
bool touches_a_tile(const Store& store, const Buffers& buffers) {
  bool found = spare_lanes_of(store.buffer, buffers) != SpareLanes::None;
  walk(store.value, [&](const Expr& node) {
    found |= node.op() == Op::Load && spare_lanes_of(node.symbol(), buffers) != SpareLanes::None;
    return node->reads_memory;
  });
  return found;
}

/// Masked stores are slow, so the tail of a wide loop masks only its last register.
Block register_by_register(const For& loop, int64_t lanes) {
  const Expr zero = index_constant(0);
  const Expr whole = floor_divide(loop.end, lanes);
  For registers{Symbol(loop.index.name(), Scalar::Index), zero, whole};
  registers.body = {
      piece_of(loop, var(registers.index) * lanes, zero, index_constant(lanes), lanes)};
  return guarded(less(zero, loop.end),
                 {{std::move(registers)},
                  piece_of(loop, whole * lanes, zero, loop.end - whole * lanes, lanes)});
}

/// LLVM rounds a vector up to a power of two, so 24 lanes go better as three vectors of 8.
Block in_even_pieces(const For& loop, int64_t lanes) {
  const Expr zero = index_constant(0);
  const int64_t count = loop.limit / lanes;
  For pieces{Symbol(loop.index.name(), Scalar::Index),
             zero,
             index_constant(count),
             LoopKind::Unrolled,
             {},
             count};
  const Expr first = var(pieces.index) * lanes;
  const Expr begin = as_integer(loop.begin) == 0 ? zero : maximum(loop.begin - first, zero);
  if (const auto known = as_integer(loop.end);
      known && known != loop.limit && as_integer(loop.begin) == 0) {
    Block block;
    for (int64_t done = 0; done < *known; done += lanes) {
      block.push_back(piece_of(loop, index_constant(done), zero,
                               index_constant(std::min(*known - done, lanes)), lanes));
    }
    return block;
  }
  const Expr end = as_integer(loop.end) == loop.limit
                       ? index_constant(lanes)
                       : minimum(loop.end - first, index_constant(lanes));
  pieces.body = {piece_of(loop, first, begin, end, lanes)};
  return {{std::move(pieces)}};
}

/// For a loop that may stop short, and whose body is one plain store.
std::optional<Block> reshape_tail(const For& loop, const Store& store, const Buffers& buffers,
                                  const Target& target) {
  const int64_t lanes = target.vector_bytes / store.buffer.type().bytes();
  if (can_run_every_lane(loop, store, buffers)) {
    return with_every_lane(loop, lanes);
  }
  if (const auto tail = as_integer(loop.end) ? std::nullopt : only_tail(loop);
      tail && touches_a_tile(store, buffers)) {
    return whole_or_tail(loop, *tail);
  }
  if (loop.limit > lanes && as_integer(loop.begin) == 0 && !loop.end->reads_memory &&
      !touches_a_tile(store, buffers)) {
    return register_by_register(loop, lanes);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Block> reshape_vector_loop(const For& loop, const Buffers& buffers,
                                         const Target& target) {
  if (as_integer(loop.end).value_or(1) <= 0) {
    return Block();
  }
  if (loop.limit == 1) {
    return Block{{For{loop.index, loop.begin, loop.end, LoopKind::Unrolled, loop.body, 1}}};
  }
  const auto* store = loop.body.size() == 1 ? std::get_if<Store>(&loop.body.front().node) : nullptr;
  if (store != nullptr && !store->combine && as_integer(loop.end - loop.begin) != loop.limit) {
    if (auto tail = reshape_tail(loop, *store, buffers, target)) {
      return tail;
    }
  }
  const int64_t piece = loop.limit & -loop.limit;
  if (piece != loop.limit && piece * 8 >= target.vector_bytes) {
    return in_even_pieces(loop, piece);
  }
  return std::nullopt;
}

}  // namespace weft::codegen
