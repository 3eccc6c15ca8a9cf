// The loads and stores of device code, with the loops around them.
#pragma once

#include <functional>
#include <set>
#include <span>
#include <vector>

#include "ir/loop.h"

namespace weft::codegen::cuda {

using Loops = std::span<const ir::For* const>;  // Outermost first.

struct Access {
  ir::Symbol buffer;
  ir::Expr index;
  const ir::Store* store = nullptr;  // The statement, if it is one that stores.
  bool writes = false;
  Loops loops;
};

/// Those of one expression, and of some statements at any depth.
void for_each_access(const ir::Expr& expr, const std::function<void(const Access&)>& visit);
void for_each_access(std::span<const ir::Stmt> block,
                     const std::function<void(const Access&)>& visit);

/// Changes the index of each access to `buffer`.
void rewrite_indices(std::span<ir::Stmt> block, const ir::Symbol& buffer,
                     const std::function<ir::Expr(const ir::Expr&, Loops)>& rule);

/// All that the statements declare or name.
std::set<ir::Symbol> symbols_in(std::span<const ir::Stmt> block);
std::set<ir::Symbol> declared_in(std::span<const ir::Stmt> block);
std::set<ir::Symbol> stored_in(std::span<const ir::Stmt> block);
bool uses_any(const ir::Expr& expr, const std::set<ir::Symbol>& symbols);

/// Whether the statement, or one inside it, passes `test`.
bool any_within(const ir::Stmt& stmt, const std::function<bool(const ir::Stmt&)>& test);
bool is_thread_loop(const ir::Stmt& stmt);

/// Whether each value of `index` is a multiple of `count`.
bool is_multiple_of(const ir::Expr& index, int64_t count);

}  // namespace weft::codegen::cuda
