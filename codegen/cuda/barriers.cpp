#include "codegen/cuda/barriers.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <compare>
#include <utility>

#include "codegen/cuda/accesses.h"
#include "codegen/lower/gpu_calls.h"
#include "codegen/sparse/runtime_calls.h"
#include "ir/target.h"
#include "ir/traverse_loops.h"

namespace weft::codegen::cuda {
namespace {

using namespace ir;

constexpr std::string_view block_barrier = "__syncthreads";

/// The team outside the block loops of a persistent kernel.
constexpr int whole_grid = INT32_MAX;

/// Some threads' accesses to a buffer.
struct Use {
  Symbol buffer;
  Symbol owner;  // See `ir::Store`.
  bool writes = false;
  bool is_atomic = false;

  auto operator<=>(const Use&) const = default;
};

using Uses = std::set<Use>;

/// What a piece of code shows of itself to the code around it.
struct Summary {
  Uses first;  // May come before its first barrier.
  Uses last;   // May come after its last.
  bool always_waits = false;
};

void add(const Uses& more, Uses& uses) {
  uses.insert(more.begin(), more.end());
}

class BarrierPlacer {
 public:
  explicit BarrierPlacer(const Kernel& kernel) : kernel_(kernel), written_(stored_in(kernel.body)) {
    for_each_stmt(kernel.body, [&](const Stmt& stmt) {
      if (const auto* buffer = std::get_if<Allocate>(&stmt.node)) {
        declarations_[buffer->buffer] = *buffer;
      }
    });
  }

  Summary place(Block& block, int team) {
    Summary summary;
    Block result;
    const auto wait = [&](const Symbol& cause) {
      // A comment stays with the statement that it is about.
      const auto place = std::find_if(result.rbegin(), result.rend(), [](const Stmt& stmt) {
        return !std::holds_alternative<Comment>(stmt.node);
      });
      result.insert(place.base(), barrier_for(team, cause));
      summary = {summary.first, {}, true};
    };
    for (Stmt& stmt : block) {
      if (is_call_of(stmt, block_barrier)) {
        wait(Symbol());
        continue;
      }
      const Summary next = place(stmt, team);
      if (const Symbol cause = team > 1 ? conflict(summary.last, next.first) : Symbol()) {
        wait(cause);
      }
      add(summary.always_waits ? Uses() : next.first, summary.first);
      summary.last = next.always_waits ? Uses() : summary.last;
      add(next.last, summary.last);
      summary.always_waits |= next.always_waits;
      result.push_back(std::move(stmt));
    }
    block = std::move(result);
    return summary;
  }

 private:
  Summary place(Stmt& stmt, int team) {
    For* loop = std::get_if<For>(&stmt.node);
    if (is_thread_loop(stmt)) {
      place(loop->body, std::min(team, loop->gpu.stride));
      const Uses all = uses_of(stmt);  // Its barriers are those of smaller teams.
      return {all, all};
    }
    if (team == whole_grid && is_block_loop(stmt)) {
      place(stmt, kernel_.threads);
      const Uses all = between_blocks(uses_of(stmt));
      return {all, all};
    }
    Uses own;
    for_each_expr(std::as_const(stmt), [&](const Expr& expr) {
      for_each_access(expr, [&](const Access& access) { add_use(access, own); });
    });
    own = std::holds_alternative<Store>(stmt.node) ? uses_of(stmt) : own;
    Summary summary{own, own};
    const bool repeats = loop != nullptr || std::holds_alternative<While>(stmt.node);
    for_each_block(stmt, [&](Block& body) {
      const Summary inner = place(body, team);
      if (team > 1) {
        separate(own, inner.first, body, body.begin(), team);
      }
      add(inner.first, summary.first);
      add(inner.last, summary.last);
      if (repeats && team > 1) {
        separate_iterations(stmt, body, inner, own, team);
      }
    });
    if (any_within(stmt,
                   [](const Stmt& inner) { return std::holds_alternative<Break>(inner.node); })) {
      summary.last = uses_of(stmt);
    }
    return summary;
  }

  /// Blocks meet in no buffer of the host, so one that runs several only reuses its own.
  void separate_iterations(const Stmt& stmt, Block& body, Summary inner, const Uses& header,
                           int team) {
    const For* loop = std::get_if<For>(&stmt.node);
    if (loop != nullptr && loop->gpu.unit == GpuUnit::Blocks) {
      std::erase_if(inner.last,
                    [&](const Use& use) { return !kernel_.buffers.contains(use.buffer); });
      if (std::ranges::any_of(
              body, [](const Stmt& inside) { return any_within(inside, is_block_loop); })) {
        return;
      }
      // The block's next task may be another stage's, whose buffers lie in the same place.
      if (kernel_.barrier && !inner.last.empty()) {
        body.push_back(barrier());
        return;
      }
    }
    add(loop == nullptr ? header : Uses(), inner.first);
    separate(inner.last, inner.first, body, body.end(), team);
  }

  /// An element's owner is a thread of whichever block takes the task.
  Uses between_blocks(const Uses& uses) const {
    Uses result;
    for (const Use& use : uses) {
      if (!kernel_.buffers.contains(use.buffer)) {
        result.insert({use.buffer, {}, use.writes, use.is_atomic});
      }
    }
    return result;
  }

  static bool is_block_loop(const Stmt& stmt) {
    const For* loop = std::get_if<For>(&stmt.node);
    return loop != nullptr && loop->gpu.unit == GpuUnit::Blocks;
  }

  void separate(const Uses& earlier, const Uses& later, Block& block, Block::iterator place,
                int team) const {
    if (const Symbol cause = conflict(earlier, later)) {
      block.insert(place, barrier_for(team, cause));
    }
  }

  Uses uses_of(const Stmt& stmt) const {
    Uses uses;
    for_each_access({&stmt, 1}, [&](const Access& access) { add_use(access, uses); });
    return uses;
  }

  void add_use(const Access& access, Uses& uses) const {
    const auto declared = declarations_.find(access.buffer);
    const auto planned = kernel_.buffers.find(access.buffer);
    const bool is_declared = declared != declarations_.end();
    if (!written_.contains(access.buffer) ||
        (is_declared && declared->second.memory == MemoryKind::PerThread) ||
        (planned != kernel_.buffers.end() && planned->second.team == 1 && !is_declared)) {
      return;
    }
    const Store* store = access.store;
    const bool is_stored =
        store != nullptr && store->buffer == access.buffer && store->index == access.index;
    Symbol owner = is_stored && !store->atomic ? store->owner : Symbol();
    // The halves of a double buffer are kept apart by the barriers that came with it.
    owner = is_declared && declared->second.is_double_buffered ? access.buffer : owner;
    uses.insert({access.buffer, owner, access.writes, access.writes && store->atomic});
  }

  bool overlap(const Symbol& a, const Symbol& b) const {
    const auto first = kernel_.buffers.find(a);
    const auto second = kernel_.buffers.find(b);
    if (first == kernel_.buffers.end() || second == kernel_.buffers.end()) {
      return false;
    }
    const auto end = [](const TeamBuffer& one) { return one.shared_offset + one.shared_bytes; };
    return std::max(first->second.shared_offset, second->second.shared_offset) <
           std::min(end(first->second), end(second->second));
  }

  /// A buffer in which one thread's earlier access may meet another's later one.
  Symbol conflict(const Uses& earlier, const Uses& later) const {
    for (const Use& a : earlier) {
      for (const Use& b : later) {
        const bool are_ordered = (a.owner && a.owner == b.owner) || (a.is_atomic && b.is_atomic);
        if ((a.writes || b.writes) &&
            (a.buffer == b.buffer ? !are_ordered : overlap(a.buffer, b.buffer))) {
          return b.buffer;
        }
      }
    }
    return {};
  }

  Stmt barrier_for(int team, const Symbol& cause) const {
    if (team == 1) {
      return {Comment{"One thread has nobody to wait for."}};
    }
    if (team == whole_grid) {
      return device_call("weft::grid_barrier", {address_of(kernel_.barrier)});
    }
    if (team == kernel_.threads) {
      return barrier();
    }
    if (team <= Gpu::warp_lanes && std::has_single_bit(static_cast<unsigned>(team))) {
      return device_call("__syncwarp", {group_mask(team)});
    }
    const auto declared = declarations_.find(cause);
    throw Error(
        declared != declarations_.end() ? declared->second.location : kernel_.location,
        fmt::format("groups of {} threads, in a block of {}, would have to wait for each other{}",
                    team, kernel_.threads, cause ? " to share `" + cause.name() + "`" : ""),
        "only a block or a warp can: move the outer thread loop inside the serial and reduction "
        "loops, give it to `gpu_blocks`, or use `gpu_lanes` for the inner one");
  }

  const Kernel& kernel_;
  std::set<Symbol> written_;
  std::map<Symbol, Allocate> declarations_;
};

}  // namespace

Stmt barrier() {
  return device_call(std::string(block_barrier));
}

void place_barriers(Kernel& kernel) {
  BarrierPlacer(kernel).place(kernel.body, kernel.barrier ? whole_grid : kernel.threads);
}

}  // namespace weft::codegen::cuda
