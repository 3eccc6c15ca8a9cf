// Walking and rewriting expressions. Each function visits a shared node once.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "ir/expr.h"

namespace weft::ir {

using Substitution = std::map<Symbol, Expr>;

/// Visits parents before children, left to right. `visit` returns whether to go below the node.
void walk(const Expr& expr, const std::function<bool(const Expr&)>& visit);

/// Rebuilds from the leaves up; `rule` sees each node over its rewritten operands.
Expr rewrite(const Expr& expr, const std::function<Expr(const Expr&)>& rule);

/// Rebuilds from the root down. Where `rule` gives an expression, that replaces the whole node.
Expr replace(const Expr& expr, const std::function<Expr(const Expr&)>& rule);

/// Replaces variables, all at once. An empty `expr` stays empty.
Expr substitute(const Expr& expr, const Substitution& values);

/// Whether `symbol` occurs in `expr`, as a variable or as a tensor.
bool uses(const Expr& expr, const Symbol& symbol);

bool contains(const Expr& expr, Op op);

/// The variables of `expr` that no reduction inside it binds.
std::set<Symbol> free_variables(const Expr& expr);

}  // namespace weft::ir
