#include "dsl/embedded/terms.h"

#include <fmt/core.h>

#include "dsl/embedded/errors.h"

namespace weft::detail {

void require_same(const Identity& a, const Identity& b, const ir::Location& use) {
  if (&a != &b && (a.role != Role::Size || b.role != Role::Size)) {
    refuse(use,
           fmt::format("two different objects are named `{}`: one made at {}, and one at {}",
                       a.name().text, ir::to_string(a.name().location),
                       ir::to_string(b.name().location)),
           "use one of them in both places, or rename the other");
  }
}

void add_mentions(Mentions& mentions, const Mentions& more, const ir::Location& use) {
  for (const auto& [name, symbol] : more) {
    const auto known = mentions.emplace(name, symbol).first;
    require_same(*known->second->identity, *symbol->identity, use);
  }
}

Mentions mention(const Symbol& symbol) {
  return {{symbol.name(), symbol.data()}};
}

std::vector<std::shared_ptr<const Identity>> identities(const Mentions& mentions) {
  std::vector<std::shared_ptr<const Identity>> result;
  for (const auto& [name, symbol] : mentions) {
    result.push_back(symbol->identity);
  }
  return result;
}

Expr make_expr(syntax::Node node, const std::vector<Expr>& operands, Mentions mentions) {
  for (const Expr& operand : operands) {
    node.args.push_back(operand.data().node);
    add_mentions(mentions, operand.data().mentions, node.location);
  }
  syntax::Expr made = with_public_errors([&node] { return syntax::make(std::move(node)); });
  return Expr(std::make_shared<const ExprData>(ExprData{std::move(made), std::move(mentions)}));
}

bool is_literal(const Expr& expr) {
  const syntax::Kind kind = expr.data().node->kind;
  return kind == syntax::Kind::Integer || kind == syntax::Kind::Real ||
         kind == syntax::Kind::Boolean;
}

Expr word(const std::string& text, Where where) {
  return make_expr({.kind = syntax::Kind::Name, .location = locate(where), .text = text});
}

std::vector<syntax::Binder> bind(const Binders& binders, Mentions& mentions, Where where) {
  if (binders.list.empty()) {
    refuse(locate(where), "a reduction or a `for` block needs at least one index");
  }
  std::vector<syntax::Binder> result(binders.list.size());
  // Innermost first, since a bound may use the indices before it.
  for (size_t i = result.size(); i-- > 0;) {
    const Binder& binder = binders.list[i];
    const ir::Location location = locate(binder.where);
    result[i].index = {binder.index.name(), location};
    add_mentions(mentions, mention(binder.index), location);
    mentions.erase(binder.index.name());
    for (const Expr& bound : binder.bounds) {
      add_mentions(mentions, bound.data().mentions, location);
    }
    if (!binder.bounds.empty()) {
      result[i].begin = binder.bounds.front().data().node;
      result[i].end = binder.bounds.back().data().node;
    }
  }
  return result;
}

}  // namespace weft::detail
