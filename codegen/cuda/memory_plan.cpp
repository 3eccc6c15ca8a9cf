#include "codegen/cuda/memory_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "codegen/cuda/accesses.h"
#include "codegen/cuda/grid.h"
#include "codegen/cuda/registers.h"
#include "codegen/lower/gpu_calls.h"
#include "ir/index/arithmetic.h"
#include "ir/let.h"
#include "ir/traverse_loops.h"

namespace weft::codegen::cuda {
namespace {

using namespace ir;

/// What a thread's registers hold.
constexpr int64_t register_bytes = 1024;
/// A private array may be this large, and is then in the thread's local memory.
constexpr int64_t local_bytes = 16 << 10;
/// More than this is not taken unasked, since fewer blocks would run at once.
constexpr int64_t modest_shared_bytes = 48 << 10;
constexpr int64_t alignment_bytes = 16;

int64_t elements_per_alignment(const Allocate& buffer) {
  return alignment_bytes / buffer.buffer.type().bytes();
}

/// No other thread can reach a private buffer, and the hardware has no atomics for one.
void drop_atomics(Stmt& stmt, const Symbol& buffer) {
  if (auto* store = std::get_if<Store>(&stmt.node);
      store && store->atomic && store->buffer == buffer) {
    *store = {buffer, store->index,
              make(*store->combine, {load(buffer, store->index), store->value})};
  }
  for_each_block(stmt, [&](Block& block) {
    std::ranges::for_each(block, [&](Stmt& inner) { drop_atomics(inner, buffer); });
  });
}

class MemoryPlanner {
 public:
  MemoryPlanner(Kernel& kernel, Facts& facts, const Gpu& gpu)
      : kernel_(kernel), facts_(facts), gpu_(gpu) {}

  void plan(Block& block, int team) {
    const size_t outer_binders = binders_.size();
    const int64_t outer_bytes = used_bytes_;
    Block result;
    for (size_t position = 0; position < block.size(); ++position) {
      Stmt& stmt = block[position];
      if (auto* buffer = std::get_if<Allocate>(&stmt.node)) {
        place(std::move(*buffer), std::span(block).subspan(position + 1), team, result);
        continue;
      }
      if (const auto* let = std::get_if<Let>(&stmt.node);
          let && let->value.type() == Scalar::Index) {
        binders_.push_back({let->name, let->value, let->value + 1});
      } else if (const Symbol declared = declared_symbol(stmt)) {
        binders_.push_back({declared});
      }
      descend(stmt, team);
      result.push_back(std::move(stmt));
    }
    block = std::move(result);
    binders_.resize(outer_binders);
    // Smaller teams may be at different places at one time, so their buffers cannot overlap.
    used_bytes_ = team == kernel_.threads ? outer_bytes : used_bytes_;
  }

 private:
  void descend(Stmt& stmt, int team) {
    if (For* loop = std::get_if<For>(&stmt.node)) {
      binders_.push_back({loop->index, loop->begin, loop->end});
      plan(loop->body, loop->gpu.is_within_block() ? std::min(team, loop->gpu.stride) : team);
      binders_.pop_back();
    } else {
      for_each_block(stmt, [&](Block& inner) { plan(inner, team); });
    }
  }

  [[noreturn]] static void refuse(const Allocate& buffer, std::string_view place,
                                  const std::string& reason, const std::string& remedy) {
    throw Error(buffer.location,
                fmt::format("cannot keep `{}` in {}: {}", buffer.buffer.name(), place, reason),
                remedy);
  }

  void place(Allocate buffer, std::span<Stmt> scope, int team, Block& out) {
    const std::optional<int64_t> size = constant_size(buffer);
    if (!size && buffer.memory > MemoryKind::Global) {
      refuse(buffer, buffer.memory == MemoryKind::Shared ? "shared memory" : "registers",
             "its size has no constant bound",
             "compute it further in, or bound the sizes, as in `specialize(D <= 1024)`");
    }
    if (const std::optional<int64_t> own = size ? private_size(buffer, *size, scope) : size) {
      buffer.extents = {index_constant(std::max<int64_t>(*own, 1))};
      std::ranges::for_each(scope, [&](Stmt& stmt) { drop_atomics(stmt, buffer.buffer); });
      buffer.memory = MemoryKind::PerThread;
      out.push_back({std::move(buffer)});
      return;
    }
    const int64_t unit = elements_per_alignment(buffer);
    const int64_t teams = ceil_divide(kernel_.threads, team);
    const int64_t copy = ceil_divide(std::max<int64_t>(size.value_or(0), 1), unit) * unit;
    const int64_t needed = used_bytes_ + copy * teams * buffer.buffer.type().bytes();
    if (buffer.memory == MemoryKind::Shared && needed > gpu_.max_shared_bytes) {
      refuse(buffer, "shared memory",
             fmt::format("a block would need {} bytes of it, and can have {}", needed,
                         gpu_.max_shared_bytes),
             "use smaller tiles, or `store_in(global)`");
    }
    const bool suits_shared =
        buffer.memory == MemoryKind::Automatic && size && team > 1 && needed <= modest_shared_bytes;
    const Expr own_team = teams > 1 ? floor_divide(thread_number(), team) : index_constant(0);
    if (buffer.memory != MemoryKind::Shared && !suits_shared) {
      const Expr slice = add_scratch(buffer, teams);
      kernel_.buffers[buffer.buffer] = {team};
      const Expr block = call(Scalar::Index, "weft::block_number", {});
      offset_by(buffer, block * teams + own_team, slice, scope, out);
      return;
    }
    kernel_.buffers[buffer.buffer] = {team, used_bytes_, needed - used_bytes_};
    used_bytes_ = needed;
    kernel_.shared_bytes = std::max(kernel_.shared_bytes, needed);
    buffer.extents = {index_constant(copy * teams)};
    buffer.memory = MemoryKind::Shared;
    out.push_back({buffer});
    if (teams > 1) {
      offset_by(buffer, own_team, index_constant(copy), scope, out);
    }
  }

  /// The size of each thread's array, if the buffer is to be one. Its accesses then index that.
  static std::optional<int64_t> private_size(const Allocate& buffer, int64_t size,
                                             std::span<Stmt> scope) {
    if (buffer.memory == MemoryKind::Global || buffer.memory == MemoryKind::Shared) {
      return std::nullopt;
    }
    // Where no thread loop writes it, each thread of the team computes a whole copy.
    const std::optional<OwnPart> part = buffer.memory == MemoryKind::PerThread
                                            ? OwnPart{size}
                                            : find_own_part(scope, buffer.buffer, size);
    const int64_t bytes = part ? part->size * buffer.buffer.type().bytes() : 0;
    if (buffer.memory == MemoryKind::Automatic &&
        (!part || bytes > register_bytes || (part->size < size && !part->has_constant_indices))) {
      return std::nullopt;
    }
    if (!part) {
      refuse(buffer, "registers", "a thread may read elements that another wrote",
             "spread it over threads just as its readers are, or use `store_in(shared)`");
    }
    if (bytes > local_bytes) {
      refuse(buffer, "registers", fmt::format("each thread would need {} bytes", bytes),
             "use smaller tiles");
    }
    if (buffer.memory != MemoryKind::PerThread) {
      index_own_part(scope, buffer.buffer);
    }
    return part->size;
  }

  /// Gives the size of one team's part, which stays aligned.
  Expr add_scratch(const Allocate& buffer, int64_t teams) {
    Scratch scratch{buffer.buffer, {index_constant(teams)}};
    Expr slice = index_constant(1);
    for (const Expr& extent : buffer.extents) {
      const Expr end = bound_outside(extent, binders_, facts_);
      if (!end) {
        refuse(buffer, "a kernel", "its size comes from data that is read there",
               "store it further out, or inline it");
      }
      const int64_t unit = &extent == &buffer.extents.back() ? elements_per_alignment(buffer) : 1;
      scratch.extents.push_back(ceil_divide(maximum(end - 1, index_constant(0)), unit) * unit);
      slice = slice * scratch.extents.back();
    }
    if (buffer.extents.empty()) {
      slice = scratch.extents.emplace_back(index_constant(elements_per_alignment(buffer)));
    }
    kernel_.scratch.push_back(std::move(scratch));
    return slice;
  }

  static void offset_by(const Allocate& buffer, const Expr& copy, const Expr& size,
                        std::span<Stmt> scope, Block& out) {
    const Expr offset = named(buffer.buffer.name() + "_copy", copy, out) * size;
    rewrite_indices(scope, buffer.buffer, [&](const Expr& index, Loops) { return offset + index; });
  }

  Kernel& kernel_;
  Facts& facts_;
  const Gpu& gpu_;
  std::vector<Binder> binders_;
  int64_t used_bytes_ = 0;
};

}  // namespace

std::optional<int64_t> constant_size(const Allocate& buffer) {
  constexpr int64_t too_many = int64_t{1} << 31;
  int64_t size = 1;
  for (const Expr& extent : buffer.extents) {
    if (!as_integer(extent)) {
      return std::nullopt;
    }
    size = std::min(size * std::min(extent->integer, too_many), too_many);
  }
  return size;
}

void plan_memory(Kernel& kernel, Facts& facts, const Gpu& gpu) {
  MemoryPlanner(kernel, facts, gpu).plan(kernel.body, kernel.threads);
}

}  // namespace weft::codegen::cuda
