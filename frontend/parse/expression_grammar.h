// The grammar of expressions, as kernels and schedules use it.
#pragma once

#include "frontend/parse/terminals.h"

namespace weft::frontend::grammar {

/// An expression is never optional, so this throws where there is none.
bool read_expression(Cursor& first, Cursor last, syntax::Expr& result);
bool read_literal(Cursor& first, Cursor last, syntax::Node& result);
bool read_binder(Cursor& first, Cursor last, syntax::Binder& result);

constexpr Imported<syntax::Expr> expression("an expression", read_expression);
constexpr Imported<syntax::Node> literal("a literal such as `3` or `0.5`", read_literal);
constexpr Imported<syntax::Binder> binder("the name of an index", read_binder);

}  // namespace weft::frontend::grammar
