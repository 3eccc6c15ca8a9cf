#include "codegen/cuda/double_buffers.h"

#include <algorithm>
#include <utility>

#include "codegen/cuda/accesses.h"
#include "codegen/cuda/barriers.h"
#include "codegen/lower/gpu_calls.h"
#include "ir/index/arithmetic.h"
#include "ir/index/polynomial.h"
#include "ir/let.h"
#include "ir/traverse_loops.h"

namespace weft::codegen::cuda {
namespace {

using namespace ir;

constexpr int64_t widest_access_bytes = 16;

void make_async(Block& block) {
  for (Stmt& stmt : block) {
    if (auto* store = std::get_if<Store>(&stmt.node)) {
      store->is_async = true;
    }
    for_each_block(stmt, make_async);
  }
}

/// A loop's body, parted into what runs ahead and what stays. Both keep the variables.
struct Parts {
  std::vector<Allocate> buffers;
  Block fetch;
  Block work;
};

Parts take_apart(const Block& body) {
  Parts parts;
  std::set<Symbol> doubled;
  for (const Stmt& stmt : body) {
    const auto* buffer = std::get_if<Allocate>(&stmt.node);
    if (buffer != nullptr && buffer->is_double_buffered) {
      parts.buffers.push_back(*buffer);
      doubled.insert(buffer->buffer);
      continue;
    }
    const bool fills = std::ranges::any_of(
        stored_in({&stmt, 1}), [&](const Symbol& one) { return doubled.contains(one); });
    if (std::holds_alternative<Let>(stmt.node)) {
      parts.fetch.push_back(stmt);
    }
    if (fills && !parts.work.empty() && std::holds_alternative<Comment>(parts.work.back().node)) {
      parts.fetch.push_back(std::move(parts.work.back()));
      parts.work.pop_back();
    }
    (fills ? parts.fetch : parts.work).push_back(stmt);
  }
  while (!parts.fetch.empty() && std::holds_alternative<Let>(parts.fetch.back().node)) {
    parts.fetch.pop_back();
  }
  return parts;
}

/// Whether the fetch reads only what stays the same throughout the loop, and writes only its tiles.
bool can_run_ahead(const For& loop, const Parts& parts) {
  const auto has_constant_size = [](const Allocate& buffer) {
    return std::ranges::all_of(buffer.extents,
                               [](const Expr& extent) { return as_integer(extent).has_value(); });
  };
  std::set<Symbol> changing = stored_in(loop.body);
  changing.merge(declared_in(loop.body));
  for (const Symbol& own : declared_in(parts.fetch)) {
    changing.erase(own);
  }
  bool reads_changing = loop.begin->reads_memory || loop.end->reads_memory;
  bool breaks = false;
  for_each_stmt(parts.fetch, [&](const Stmt& stmt) {
    for_each_expr(stmt, [&](const Expr& expr) { reads_changing |= uses_any(expr, changing); });
  });
  for_each_stmt(loop.body,
                [&](const Stmt& stmt) { breaks |= std::holds_alternative<Break>(stmt.node); });
  return !parts.buffers.empty() && std::ranges::all_of(parts.buffers, has_constant_size) &&
         !reads_changing && !breaks && !uses_outer_variable(parts.fetch) &&
         stored_in(parts.fetch).size() == parts.buffers.size();
}

Block pipelined(For loop, Parts parts) {
  Block result;
  Block body;
  const Expr index = var(loop.index);
  const Expr half = named("half", make(Op::Mod, {index - loop.begin, index_constant(2)}), body);
  const Symbol wanted("wanted_half", Scalar::Index);
  for (Allocate& buffer : parts.buffers) {
    int64_t size = 1;
    for (const Expr& extent : buffer.extents) {
      size *= extent->integer;
    }
    const int64_t unit = widest_access_bytes / buffer.buffer.type().bytes();
    size = ceil_divide(size, unit) * unit;
    rewrite_indices(parts.fetch, buffer.buffer,
                    [&](const Expr& old, Loops) { return old + var(wanted) * size; });
    rewrite_indices(parts.work, buffer.buffer,
                    [&](const Expr& old, Loops) { return old + half * size; });
    buffer.extents = {index_constant(2), index_constant(size)};
    result.push_back({std::move(buffer)});
  }
  make_async(parts.fetch);
  parts.fetch.push_back(device_call("weft::commit_copies"));
  const auto fetch = [&](const Expr& iteration, const Expr& into) {
    return guarded(less(iteration, loop.end),
                   clone(parts.fetch, {{loop.index, iteration}, {wanted, into}}));
  };
  append(result, fetch(loop.begin, index_constant(0)));
  // One barrier says both that this half has arrived and that the other is no longer read.
  body.push_back(device_call("weft::wait_for_copies"));
  body.push_back(barrier());
  append(body, fetch(index + 1, index_constant(1) - half));
  append(body, std::move(parts.work));
  loop.body = std::move(body);
  result.push_back({std::move(loop)});
  result.push_back(barrier());
  return result;
}

}  // namespace

Block double_buffers(Block block) {
  Block result;
  for (Stmt& stmt : block) {
    auto* loop = std::get_if<For>(&stmt.node);
    Parts parts =
        loop != nullptr && loop->kind == LoopKind::Serial ? take_apart(loop->body) : Parts();
    if (loop != nullptr && can_run_ahead(*loop, parts)) {
      parts.work = double_buffers(std::move(parts.work));
      append(result, pipelined(std::move(*loop), std::move(parts)));
      continue;
    }
    if (auto* buffer = std::get_if<Allocate>(&stmt.node)) {
      buffer->is_double_buffered = false;
    }
    for_each_block(stmt, [](Block& inner) { inner = double_buffers(std::move(inner)); });
    result.push_back(std::move(stmt));
  }
  return result;
}

}  // namespace weft::codegen::cuda
