#include "codegen/cuda/host_code.h"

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

/// The arrays that the block hands to the runtime, and those of pointers.
std::set<Symbol> host_buffers_of(const Block& block) {
  std::set<Symbol> allocated;
  std::set<Symbol> found;
  for_each_stmt(block, [&](const Stmt& stmt) {
    if (const auto* buffer = std::get_if<Allocate>(&stmt.node)) {
      allocated.insert(buffer->buffer);
    }
    if (const auto* store = std::get_if<Store>(&stmt.node);
        store && store->value.type() == Scalar::Handle) {
      found.insert(store->buffer);
    }
    for_each_expr(stmt, [&](const Expr& expr) {
      walk(expr, [&](const Expr& node) {
        if (node.op() == Op::Load && node.type() == Scalar::Handle) {
          found.insert(node.symbol());
        }
        for (const Expr& arg : node.args()) {
          if (is_host_call(node) && arg.op() == Op::Var && allocated.contains(arg.symbol())) {
            found.insert(arg.symbol());
          }
        }
        return node->reads_memory;
      });
    });
  });
  return found;
}

bool has_device_call(const Expr& expr) {
  bool found = false;
  walk(expr, [&](const Expr& node) {
    found = found || (node.op() == Op::Call && !is_host_call(node));
    return node->reads_memory;
  });
  return found;
}

class HostWriter {
 public:
  HostWriter(const Block& whole, Facts& facts, const GpuCalls& calls,
             const KernelMaker& make_kernel)
      : facts_(facts),
        calls_(calls),
        make_kernel_(make_kernel),
        host_buffers_(host_buffers_of(whole)),
        written_(stored_in(whole)) {}

  Block lower(const Block& block) {
    const Facts::Scope scope(facts_);
    const size_t outer_values = device_values_.size();
    const DeviceRuns runs(block, host_buffers_, written_);
    Block out;
    std::vector<Symbol> live;  // Device buffers.
    for (size_t position = 0; position < block.size();) {
      const DeviceRuns::Run run = runs.run_from(position);
      const size_t end = std::max(run.end, position + 1);
      Block body;
      for (; position < end; ++position) {
        if (is_marker(block[position])) {
          continue;
        }
        if (position < run.end && !run.declared_by_host.contains(position)) {
          body.push_back(block[position]);
        } else {
          lower(block[position], runs, live, out);
        }
      }
      if (!body.empty()) {
        launch(std::move(body), out, run.is_persistent);
      }
      std::erase_if(live, [&](const Symbol& buffer) {
        const bool is_done = runs.last_use(buffer) < position;
        append(out, is_done ? Block{calls_.free(buffer)} : Block());
        return is_done;
      });
    }
    device_values_.resize(outer_values);
    return out;
  }

 private:
  void lower(Stmt stmt, const DeviceRuns& runs, std::vector<Symbol>& live, Block& out) {
    if (is_grid_loop(stmt) && !runs.needs_host(stmt)) {
      launch({std::move(stmt)}, out);
      return;
    }
    if (is_thread_loop(stmt)) {
      internal_error("a loop over threads is left to the host");
    }
    if (auto* loop = std::get_if<While>(&stmt.node); loop && has_device_call(loop->condition)) {
      const Expr stop = negation(std::exchange(loop->condition, boolean(true)));
      loop->body.insert(loop->body.begin(), {Branch{stop, {{Break{}}}, {}}});
    }
    if (auto* store = std::get_if<Store>(&stmt.node); store && store->combine) {
      store->value = make(*store->combine, {load(store->buffer, store->index), store->value});
      store->combine.reset();
    }
    if (const auto* let = std::get_if<Let>(&stmt.node)) {
      note(*let, runs);
    }
    lower_blocks(stmt);
    for_each_expr(stmt, [&](Expr& expr) { expr = on_host(expr, out); });
    const auto* buffer = std::get_if<Allocate>(&stmt.node);
    const auto* store = std::get_if<Store>(&stmt.node);
    if (buffer != nullptr && !host_buffers_.contains(buffer->buffer)) {
      allocate(*buffer, out);
      live.push_back(buffer->buffer);
    } else if (store != nullptr && !host_buffers_.contains(store->buffer)) {
      calls_.write(store->buffer, store->index, store->value, out);
    } else {
      out.push_back(std::move(stmt));
    }
  }

  void note(const Let& let, const DeviceRuns& runs) {
    facts_.assume_value(let.name, let.value);
    const bool is_derived = std::ranges::any_of(
        device_values_, [&](const Let& other) { return uses(let.value, other.name); });
    if (runs.can_repeat(let) && (let.value->reads_memory || is_derived)) {
      device_values_.push_back(let);
    }
  }

  void lower_blocks(Stmt& stmt) {
    if (auto* branch = std::get_if<Branch>(&stmt.node)) {
      for (const bool truth : {true, false}) {
        const Facts::Scope scope(facts_);
        facts_.assume(branch->condition, truth);
        Block& body = truth ? branch->then_body : branch->else_body;
        body = lower(body);
      }
    } else if (auto* loop = std::get_if<For>(&stmt.node)) {
      const Facts::Scope scope(facts_);
      facts_.assume_range(loop->index, loop->begin, loop->end);
      *loop = {loop->index, loop->begin, loop->end, LoopKind::Serial, lower(loop->body)};
    } else {
      for_each_block(stmt, [&](Block& body) { body = lower(body); });
    }
  }

  void allocate(const Allocate& buffer, Block& out) {
    if (buffer.memory > MemoryKind::Global) {
      throw Error(buffer.location,
                  fmt::format("`{}` outlives a kernel, so it can only be in global memory",
                              buffer.buffer.name()),
                  "store it inside the block loops of the stages that read it");
    }
    calls_.allocate(buffer.buffer, buffer.extents, out);
    aligned_.insert(buffer.buffer);
  }

  /// A search of device memory takes a kernel, which leaves its result to be read.
  Expr on_host(const Expr& expr, Block& out) {
    if (has_device_call(expr)) {
      const Symbol cell("result", expr.type());
      calls_.allocate(cell, {}, out);
      launch({{Store{cell, index_constant(0), expr}}}, out);
      Expr result = named("result", calls_.read(load(cell, index_constant(0))), out);
      out.push_back(calls_.free(cell));
      return result;
    }
    return rewrite(expr, [&](const Expr& node) {
      return node.op() == Op::Load && !host_buffers_.contains(node.symbol()) ? calls_.read(node)
                                                                             : node;
    });
  }

  /// A kernel takes the present values of the host's mutable variables.
  void launch(Block body, Block& out, bool is_persistent = false) {
    Substitution present;
    pass_variables(body, declared_in(body), present, out);
    make_kernel_(std::move(body), {facts_, device_values_, aligned_, is_persistent}, out);
  }

  static void pass_variables(Block& block, const std::set<Symbol>& own, Substitution& present,
                             Block& out) {
    for (Stmt& stmt : block) {
      for_each_expr(stmt, [&](Expr& expr) {
        expr = replace(expr, [&](const Expr& node) {
          if (node.op() != Op::Read || own.contains(node.symbol())) {
            return node->reads_memory ? Expr() : node;
          }
          Expr& value = present[node.symbol()];
          return value = value ? value : named(node.symbol().name(), node, out);
        });
      });
      for_each_block(stmt, [&](Block& inner) { pass_variables(inner, own, present, out); });
    }
  }

  Facts& facts_;
  const GpuCalls& calls_;
  const KernelMaker& make_kernel_;
  std::set<Symbol> host_buffers_;
  std::set<Symbol> written_;
  std::set<Symbol> aligned_;
  std::vector<Let> device_values_;
};

}  // namespace

Block write_host_code(const Block& block, Facts& facts, const GpuCalls& calls,
                      const KernelMaker& make_kernel) {
  return HostWriter(block, facts, calls, make_kernel).lower(block);
}

}  // namespace weft::codegen::cuda
