// Builds syntax from the user's expressions, and keeps track of which objects each one mentions.
#pragma once

#include <vector>

#include "dsl/embedded/data.h"

namespace weft::detail {

/// Refuses two different objects with one name, which the syntax would take for the same thing.
/// Sizes are the exception: a size is nothing but its name.
void require_same(const Identity& a, const Identity& b, const ir::Location& use);

void add_mentions(Mentions& mentions, const Mentions& more, const ir::Location& use);
Mentions mention(const Symbol& symbol);
std::vector<std::shared_ptr<const Identity>> identities(const Mentions& mentions);

/// `node` over `operands`. `mentions` are those of the node itself.
Expr make_expr(syntax::Node node, const std::vector<Expr>& operands = {}, Mentions mentions = {});

bool is_literal(const Expr& expr);

/// A bare word, which stands for no object.
Expr word(const std::string& text, Where where);

/// The syntax of `binders`. `mentions`, those of their scope, lose the indices and gain the bounds.
std::vector<syntax::Binder> bind(const Binders& binders, Mentions& mentions, Where where);

}  // namespace weft::detail
