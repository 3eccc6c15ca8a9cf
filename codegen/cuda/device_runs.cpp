#include "codegen/cuda/device_runs.h"

#include <algorithm>

#include "codegen/cuda/accesses.h"
#include "codegen/cuda/grid.h"
#include "codegen/cuda/memory_plan.h"
#include "codegen/lower/gpu_calls.h"
#include "ir/traverse_loops.h"

namespace weft::codegen::cuda {
namespace {

using namespace ir;

/// A larger buffer is allocated by the host, which can reuse the memory.
constexpr int64_t most_local_elements = 256;

template <typename Node>
bool is(const Stmt& stmt) {
  return std::holds_alternative<Node>(stmt.node);
}

bool breaks_out(const Stmt& stmt) {
  const auto* branch = std::get_if<Branch>(&stmt.node);
  return is<Break>(stmt) ||
         (branch != nullptr && (std::ranges::any_of(branch->then_body, breaks_out) ||
                                std::ranges::any_of(branch->else_body, breaks_out)));
}

/// A test that may fail is best left to the host, which has to learn its outcome anyway.
bool is_check(const Stmt& stmt) {
  return any_within(stmt, is<Fail>) && !any_within(stmt, is<Store>);
}

bool must_stay_in_kernel(const Allocate& buffer) {
  return buffer.memory > MemoryKind::Global;
}

bool is_local(const Allocate& buffer) {
  return must_stay_in_kernel(buffer) ||
         (buffer.memory == MemoryKind::Automatic &&
          constant_size(buffer).value_or(INT64_MAX) <= most_local_elements);
}

}  // namespace

bool launches(const Stmt& stmt) {
  bool found = is_grid_loop(stmt);
  if (!is_thread_loop(stmt)) {
    for_each_block(
        stmt, [&](const Block& inner) { found = found || std::ranges::any_of(inner, launches); });
  }
  return found;
}

bool is_marker(const Stmt& stmt) {
  return is_call_of(stmt, region_begin) || is_call_of(stmt, region_end);
}

bool is_host_call(const Expr& node) {
  return node.op() == Op::Call && node.symbol().name().starts_with("weft_rt_") &&
         !device_twin_of(node.symbol().name());
}

DeviceRuns::DeviceRuns(const Block& block, const std::set<Symbol>& host_buffers,
                       const std::set<Symbol>& written)
    : block_(block), host_buffers_(host_buffers), written_(written) {
  for (size_t position = 0; position < block.size(); ++position) {
    for (const Symbol& symbol : symbols_in({&block[position], 1})) {
      last_use_[symbol] = position;
    }
  }
}

bool DeviceRuns::needs_host(const Stmt& stmt) const {
  const auto touches_host = [&](const Stmt& inner) {
    const auto* store = std::get_if<Store>(&inner.node);
    const auto* let = std::get_if<Let>(&inner.node);
    bool found =
        is<Return>(inner) ||
        host_buffers_.contains(store != nullptr ? store->buffer : declared_symbol(inner)) ||
        (let != nullptr && let->value.type() == Scalar::Handle);
    for_each_expr(inner, [&](const Expr& expr) {
      walk(expr, [&](const Expr& node) {
        found = found || is_host_call(node) || host_buffers_.contains(node.symbol());
        return node->reads_memory;
      });
    });
    return found;
  };
  return any_within(stmt, touches_host);
}

bool DeviceRuns::can_repeat(const Let& let) const {
  return !contains(let.value, Op::Read) && !uses_any(let.value, written_) && !needs_host({let});
}

bool DeviceRuns::can_start_run(const Stmt& stmt) const {
  if (const auto* let = std::get_if<Let>(&stmt.node)) {
    return !can_repeat(*let);
  }
  if (const auto* buffer = std::get_if<Allocate>(&stmt.node)) {
    return is_local(*buffer);
  }
  const auto* branch = std::get_if<Branch>(&stmt.node);
  return !is<Comment>(stmt) && !is_call_of(stmt, region_end) &&
         (branch == nullptr || branch->condition->reads_memory);
}

size_t DeviceRuns::longest_run(size_t first) const {
  size_t end = first;
  size_t forced_end = first;  // What uses a thread's registers cannot be a kernel of its own.
  for (; end < block_.size(); ++end) {
    const Stmt& stmt = block_[end];
    if (end == first && is_marker(stmt)) {
      forced_end = block_.size();
    } else if (is_marker(stmt) || needs_host(stmt) || breaks_out(stmt) ||
               (end >= forced_end && (launches(stmt) || is_check(stmt)))) {
      break;
    }
    const auto* buffer = std::get_if<Allocate>(&stmt.node);
    if (buffer != nullptr && buffer->memory == MemoryKind::PerThread) {
      forced_end = std::max(forced_end, last_use(buffer->buffer) + 1);
    }
  }
  return end;
}

/// The first statement that the run cannot hold, or its end. Fills in `declared_by_host`.
size_t DeviceRuns::first_obstacle(size_t first, Run& run) const {
  run.declared_by_host.clear();
  std::set<Symbol> on_device;
  for (size_t position = first; position < run.end; ++position) {
    const Stmt& stmt = block_[position];
    const Symbol declared = declared_symbol(stmt);
    const bool outlives_run = declared && last_use(declared) >= run.end;
    const auto* let = std::get_if<Let>(&stmt.node);
    const auto* buffer = std::get_if<Allocate>(&stmt.node);
    bool can_go_first = (let != nullptr && can_repeat(*let)) ||
                        (buffer != nullptr && !must_stay_in_kernel(*buffer));
    for_each_expr(stmt, [&](const Expr& expr) {
      can_go_first = can_go_first && !uses_any(expr, on_device) && !uses_any(expr, written_);
    });
    const bool should_go_first = outlives_run || (buffer != nullptr && !is_local(*buffer) &&
                                                  (can_go_first || !run.is_persistent));
    if (can_go_first && (should_go_first || let != nullptr)) {
      run.declared_by_host.insert(position);
      continue;
    }
    on_device.merge(declared_in({&stmt, 1}));
    if (should_go_first || any_within(stmt, [&](const Stmt& inner) {
          return is<Assign>(inner) && !on_device.contains(std::get<Assign>(inner.node).name);
        })) {
      return position;
    }
  }
  return run.end;
}

DeviceRuns::Run DeviceRuns::run_from(size_t first) const {
  Run run{can_start_run(block_[first]) ? longest_run(first) : first, is_marker(block_[first])};
  const auto stores = [](const Stmt& stmt) { return any_within(stmt, is<Store>); };
  for (size_t before = run.end + 1; run.end != before;) {
    before = run.end;
    while (run.end > first && !stores(block_[run.end - 1])) {
      --run.end;
    }
    run.end = first_obstacle(first, run);
  }
  return run;
}

}  // namespace weft::codegen::cuda
