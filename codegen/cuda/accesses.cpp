#include "codegen/cuda/accesses.h"

#include "ir/index/polynomial.h"
#include "ir/traverse_loops.h"

namespace weft::codegen::cuda {
namespace {

using namespace ir;

/// Calls `visit` on each statement, with `loops` holding the loops around it.
template <typename Statement, typename Visit>
void with_loops(std::span<Statement> block, std::vector<const For*>& loops, const Visit& visit) {
  for (Statement& stmt : block) {
    visit(stmt);
    const For* loop = std::get_if<For>(&stmt.node);
    if (loop != nullptr) {
      loops.push_back(loop);
    }
    for_each_block(stmt,
                   [&](std::conditional_t<std::is_const_v<Statement>, const Block, Block>& inner) {
                     with_loops(std::span<Statement>(inner), loops, visit);
                   });
    if (loop != nullptr) {
      loops.pop_back();
    }
  }
}

void for_each_within(std::span<const Stmt> block, const std::function<void(const Stmt&)>& visit) {
  std::vector<const For*> loops;
  with_loops(block, loops, visit);
}

}  // namespace

void for_each_access(const Expr& expr, const std::function<void(const Access&)>& visit) {
  walk(expr, [&](const Expr& node) {
    if (node.op() == Op::Load) {
      visit({node.symbol(), node.arg(0)});
    }
    return node->reads_memory;
  });
}

void for_each_access(std::span<const Stmt> block, const std::function<void(const Access&)>& visit) {
  std::vector<const For*> loops;
  with_loops(block, loops, [&](const Stmt& stmt) {
    const Store* store = std::get_if<Store>(&stmt.node);
    for_each_expr(stmt, [&](const Expr& expr) {
      for_each_access(
          expr, [&](const Access& load) { visit({load.buffer, load.index, store, false, loops}); });
    });
    if (store != nullptr) {
      visit({store->buffer, store->index, store, true, loops});
    }
  });
}

void rewrite_indices(std::span<Stmt> block, const Symbol& buffer,
                     const std::function<Expr(const Expr&, Loops)>& rule) {
  std::vector<const For*> loops;
  with_loops(block, loops, [&](Stmt& stmt) {
    for_each_expr(stmt, [&](Expr& expr) {
      if (uses(expr, buffer)) {
        expr = rewrite(expr, [&](const Expr& node) {
          const bool is_access = node.op() == Op::Load && node.symbol() == buffer;
          return is_access ? load(buffer, rule(node.arg(0), loops)) : node;
        });
      }
    });
    if (Store* store = std::get_if<Store>(&stmt.node); store && store->buffer == buffer) {
      store->index = rule(store->index, loops);
    }
  });
}

std::set<Symbol> symbols_in(std::span<const Stmt> block) {
  std::set<Symbol> symbols = declared_in(block);
  symbols.merge(stored_in(block));
  for_each_within(block, [&](const Stmt& stmt) {
    if (const auto* assign = std::get_if<Assign>(&stmt.node)) {
      symbols.insert(assign->name);
    }
    for_each_expr(stmt, [&](const Expr& expr) {
      walk(expr, [&](const Expr& node) {
        if (node.op() == Op::Var || node.op() == Op::Read || node.op() == Op::Load) {
          symbols.insert(node.symbol());
        }
        return true;
      });
    });
  });
  return symbols;
}

std::set<Symbol> declared_in(std::span<const Stmt> block) {
  std::set<Symbol> symbols;
  for_each_within(block, [&](const Stmt& stmt) {
    const For* loop = std::get_if<For>(&stmt.node);
    symbols.insert(loop != nullptr ? loop->index : declared_symbol(stmt));
  });
  symbols.erase(Symbol());
  return symbols;
}

std::set<Symbol> stored_in(std::span<const Stmt> block) {
  std::set<Symbol> buffers;
  for_each_within(block, [&](const Stmt& stmt) {
    if (const auto* store = std::get_if<Store>(&stmt.node)) {
      buffers.insert(store->buffer);
    }
  });
  return buffers;
}

bool uses_any(const Expr& expr, const std::set<Symbol>& symbols) {
  bool found = false;
  walk(expr, [&](const Expr& node) {
    found = found || symbols.contains(node.symbol());
    return !found;
  });
  return found;
}

bool any_within(const Stmt& stmt, const std::function<bool(const Stmt&)>& test) {
  bool found = false;
  for_each_within({&stmt, 1}, [&](const Stmt& inner) { found = found || test(inner); });
  return found;
}

bool is_thread_loop(const Stmt& stmt) {
  const For* loop = std::get_if<For>(&stmt.node);
  return loop != nullptr && loop->gpu.is_within_block();
}

bool is_multiple_of(const Expr& index, int64_t count) {
  const Polynomial value(index);
  return value.content() % count == 0 && value.constant() % count == 0;
}

}  // namespace weft::codegen::cuda
