// Walking and copying the loop IR.
#pragma once

#include <functional>

#include "ir/loop.h"
#include "ir/traverse.h"

namespace weft::ir {

/// The non-empty expressions of one statement, without those of the blocks inside it.
void for_each_expr(Stmt& stmt, const std::function<void(Expr&)>& visit);
void for_each_expr(const Stmt& stmt, const std::function<void(const Expr&)>& visit);

/// The blocks directly inside one statement.
void for_each_block(Stmt& stmt, const std::function<void(Block&)>& visit);
void for_each_block(const Stmt& stmt, const std::function<void(const Block&)>& visit);

/// Every statement at any depth, parents first.
void for_each_stmt(const Block& block, const std::function<void(const Stmt&)>& visit);

/// The symbol that a statement declares for the rest of its block, if any.
Symbol declared_symbol(const Stmt& stmt);

/// Whether the block reads or assigns a mutable variable that it does not declare.
bool uses_outer_variable(const Block& body);

/// A copy with new symbols for all that the block declares, and with `values` substituted.
Block clone(const Block& block, const Substitution& values = {});

void append(Block& block, Block more);

/// `body` under `condition`.
Block guarded(const Expr& condition, Block body);

}  // namespace weft::ir
