#include "codegen/cuda/wide_accesses.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>

#include "codegen/cuda/accesses.h"
#include "codegen/cuda/shared_values.h"
#include "codegen/lower/gpu_calls.h"
#include "ir/index/arithmetic.h"
#include "ir/index/polynomial.h"
#include "ir/traverse_loops.h"

namespace weft::codegen::cuda {
namespace {

using namespace ir;

constexpr int64_t narrowest_bytes = 4;
constexpr int64_t widest_bytes = 16;

/// Neighbouring elements of a buffer, one for each lane.
struct Run {
  Symbol buffer;
  Expr first;
};

class Widener {
 public:
  Widener(const Kernel& kernel, const std::set<Symbol>& aligned)
      : kernel_(kernel), aligned_(aligned) {}

  void visit(Block& block) {
    Block result;
    for (Stmt& stmt : block) {
      const auto* buffer = std::get_if<Allocate>(&stmt.node);
      if (buffer != nullptr && buffer->memory == MemoryKind::PerThread) {
        private_.insert(buffer->buffer);
      }
      For* loop = std::get_if<For>(&stmt.node);
      const auto* store = std::get_if<Store>(&stmt.node);
      if (loop != nullptr && loop->kind == LoopKind::Vectorized && as_integer(loop->begin) == 0 &&
          as_integer(loop->end) > 1) {
        widen(std::move(*loop), result);
      } else if (store != nullptr && is_async_copy(*store) &&
                 store->value.type().bytes() >= narrowest_bytes) {
        move("weft::copy_async", {store->buffer, store->index},
             {store->value.symbol(), store->value.arg(0)}, 1, result);
      } else {
        for_each_block(stmt, [&](Block& inner) { visit(inner); });
        result.push_back(std::move(stmt));
      }
    }
    block = std::move(result);
  }

 private:
  bool is_shared(const Symbol& buffer) const {
    const auto found = kernel_.buffers.find(buffer);
    return found != kernel_.buffers.end() && found->second.shared_bytes > 0;
  }

  bool is_async_copy(const Store& store) const {
    return store.is_async && !store.combine && store.value.op() == Op::Load &&
           !is_shared(store.value.symbol()) && !private_.contains(store.value.symbol());
  }

  /// The elements that one instruction moves.
  static int64_t width_of(const Symbol& buffer, int64_t lanes) {
    const int64_t bytes = lanes * buffer.type().bytes();
    return std::min(bytes & -bytes, widest_bytes) / buffer.type().bytes();
  }

  bool is_aligned(const Run& run, int64_t lanes) const {
    return (kernel_.buffers.contains(run.buffer) || aligned_.contains(run.buffer)) &&
           is_multiple_of(run.first, width_of(run.buffer, lanes));
  }

  /// Nothing unless the run is worth a wide access, and can be found before the loop.
  static std::optional<Run> run_of(const Symbol& buffer, const Expr& index, const For& loop) {
    const int64_t width = width_of(buffer, loop.end->integer);
    const auto parts = Polynomial(index).linear_in(loop.index);
    if (width == 1 || width * buffer.type().bytes() < narrowest_bytes || !parts ||
        parts->coefficient.as_constant() != 1 || uses_any(index, declared_in(loop.body)) ||
        uses_any(index, stored_in(loop.body))) {
      return std::nullopt;
    }
    return Run{buffer, parts->rest.to_expr()};
  }

  static void move(std::string_view function, const Run& to, const Run& from, int64_t lanes,
                   Block& out) {
    const int64_t width = width_of(to.buffer, lanes);
    for (int64_t done = 0; done < lanes; done += width) {
      out.push_back(device_call(fmt::format("{}<{}>", function, width),
                                {element_address(to.buffer, to.first + done),
                                 element_address(from.buffer, from.first + done)}));
    }
  }

  void load_run(const Run& registers, const Run& run, int64_t lanes, Block& out) const {
    move(is_aligned(run, lanes) ? "weft::load_aligned" : "weft::load_vector", registers, run, lanes,
         out);
  }

  void store_run(const Run& run, const Run& registers, int64_t lanes, Block& out) const {
    move(is_aligned(run, lanes) ? "weft::store_aligned" : "weft::store_vector", run, registers,
         lanes, out);
  }

  static Run new_registers(const Symbol& buffer, const For& loop, Block& out) {
    const Symbol registers(buffer.name() + "_lanes", buffer.type());
    out.push_back(
        {Allocate{.buffer = registers, .extents = {loop.end}, .memory = MemoryKind::PerThread}});
    return {registers, index_constant(0)};
  }

  /// A loop that only copies needs no registers of its own, and none at all to copy asynchronously.
  bool replace_copy(const For& loop, Block& out) const {
    const auto* store =
        loop.body.size() == 1 ? std::get_if<Store>(&loop.body.front().node) : nullptr;
    if (store == nullptr || store->combine || store->value.op() != Op::Load) {
      return false;
    }
    const std::optional<Run> to = run_of(store->buffer, store->index, loop);
    const std::optional<Run> from = run_of(store->value.symbol(), store->value.arg(0), loop);
    const int64_t lanes = loop.end->integer;
    if (!to || !from) {
      return false;
    }
    if (is_async_copy(*store) && is_aligned(*to, lanes)) {
      move("weft::copy_async", *to, *from, lanes, out);
    } else if (private_.contains(to->buffer) == private_.contains(from->buffer)) {
      return false;
    } else if (private_.contains(to->buffer)) {
      load_run(*to, *from, lanes, out);
    } else {
      store_run(*to, *from, lanes, out);
    }
    return true;
  }

  void widen(For loop, Block& out) const {
    if (replace_copy(loop, out)) {
      return;
    }
    const int64_t lanes = loop.end->integer;
    std::unordered_map<Expr, Expr, ExprHash> loaded;
    Block stores;
    for (size_t position = 0; position < loop.body.size(); ++position) {
      Stmt& stmt = loop.body[position];
      const std::set<Symbol> changed = stored_in(std::span(loop.body).first(position));
      for_each_expr(stmt, [&](Expr& expr) {
        for (const Expr& part : certain_parts(expr)) {
          const bool may_move = part.op() == Op::Load && !loaded.contains(part) &&
                                !private_.contains(part.symbol()) &&
                                !changed.contains(part.symbol());
          if (const auto run = may_move ? run_of(part.symbol(), part.arg(0), loop) : std::nullopt) {
            const Run registers = new_registers(run->buffer, loop, out);
            load_run(registers, *run, lanes, out);
            loaded[part] = load(registers.buffer, var(loop.index));
          }
        }
        expr = replace(expr, [&](const Expr& node) {
          return loaded.contains(node) && !changed.contains(node.symbol()) ? loaded.at(node)
                                                                           : Expr();
        });
      });
    }
    for (size_t position = 0; position < loop.body.size(); ++position) {
      auto* store = std::get_if<Store>(&loop.body[position].node);
      if (store == nullptr || store->combine || private_.contains(store->buffer) ||
          is_used_elsewhere(loop, *store)) {
        continue;
      }
      if (const std::optional<Run> run = run_of(store->buffer, store->index, loop)) {
        const Run registers = new_registers(run->buffer, loop, out);
        store_run(*run, registers, lanes, stores);
        *store = {registers.buffer, var(loop.index), store->value};
      }
    }
    out.push_back({std::move(loop)});
    append(out, std::move(stores));
  }

  static bool is_used_elsewhere(const For& loop, const Store& store) {
    bool found = false;
    for_each_access(loop.body, [&](const Access& access) {
      found = found || (access.buffer == store.buffer && access.store != &store);
    });
    return found;
  }

  const Kernel& kernel_;
  const std::set<Symbol>& aligned_;
  std::set<Symbol> private_;
};

}  // namespace

void widen_accesses(Kernel& kernel, const std::set<Symbol>& aligned) {
  Widener(kernel, aligned).visit(kernel.body);
}

}  // namespace weft::codegen::cuda
