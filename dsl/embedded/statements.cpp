// Accesses, and the definitions, updates and `for` blocks that are written with them.
#include <fmt/core.h>

#include "dsl/embedded/errors.h"
#include "dsl/embedded/ledger.h"
#include "dsl/embedded/terms.h"
#include "ir/limits.h"
#include "ir/print_syntax.h"

namespace weft {
namespace {

using detail::Ledger;
using detail::Mentions;
using syntax::UpdateKind;

Statement record(syntax::Statement statement, std::vector<const detail::Identity*> writes,
                 const Mentions& mentions) {
  return {std::make_shared<const detail::StatementData>(detail::StatementData{
      Ledger::record(std::move(statement), std::move(writes), mentions), mentions})};
}

Statement record_update(const Symbol& tensor, const Expr& access, UpdateKind kind,
                        const Expr& value, const std::optional<Expr>& condition) {
  const syntax::Node& target = *access.data().node;
  syntax::Update update{{target.text, target.location}, target.args, kind, value.data().node};
  Mentions mentions = access.data().mentions;
  detail::add_mentions(mentions, value.data().mentions, target.location);
  if (condition) {
    update.where = condition->data().node;
    detail::add_mentions(mentions, condition->data().mentions, target.location);
  }
  return record({std::move(update)}, {tensor.data()->identity.get()}, mentions);
}

int nesting(const syntax::Statement& statement) {
  int depth = 0;
  if (const auto* block = std::get_if<syntax::ForBlock>(&statement.node)) {
    for (const syntax::Statement& inner : block->body) {
      depth = std::max(depth, nesting(inner));
    }
    ++depth;
  }
  return depth;
}

}  // namespace

Expr detail::access(const Symbol& tensor, const std::vector<Operand>& subscripts, Where where) {
  return make_expr({.kind = subscripts.empty() ? syntax::Kind::Name : syntax::Kind::Access,
                    .location = locate(where),
                    .text = tensor.name()},
                   {subscripts.begin(), subscripts.end()}, mention(tensor));
}

void Element::define(const Expr& value) const {
  const syntax::Node& target = *access().data().node;
  syntax::Definition definition{.name = {target.text, target.location}, .value = value.data().node};
  for (const syntax::Expr& subscript : target.args) {
    if (subscript->kind != syntax::Kind::Name) {
      detail::refuse(
          target.location,
          fmt::format("the left side of a definition takes indices, not `{}`",
                      syntax::excerpt(subscript)),
          "define the whole tensor with `=`, then change elements with `.assign(value)`");
    }
    definition.indices.push_back({subscript->text, subscript->location});
  }
  Mentions mentions = access().data().mentions;
  detail::add_mentions(mentions, value.data().mentions, target.location);
  record({std::move(definition)}, {tensor().data()->identity.get()}, mentions);
}

Statement Destination::assign(const Operand& value) && {
  return record_update(tensor_, access_, UpdateKind::Assign, value, condition_);
}

Statement Destination::operator+=(const Operand& value) && {
  return record_update(tensor_, access_, UpdateKind::Add, value, condition_);
}

Statement Destination::maximize(const Operand& value) && {
  return record_update(tensor_, access_, UpdateKind::Max, value, condition_);
}

Statement Destination::minimize(const Operand& value) && {
  return record_update(tensor_, access_, UpdateKind::Min, value, condition_);
}

Destination Destination::where(const Operand& condition) const {
  if (condition_) {
    return {tensor_, access_, Operand(*condition_, condition.where()) && condition};
  }
  return {tensor_, access_, condition};
}

Statement for_block(const Binders& over, const std::vector<Statement>& body, detail::Where where) {
  syntax::ForBlock block{.location = detail::locate(where)};
  std::vector<const detail::Identity*> writes;
  Mentions mentions;
  for (const Statement& statement : body) {
    if (!statement.data) {
      detail::refuse(block.location, "this block was given an empty `Statement`");
    }
    const detail::Entry& entry = *statement.data->entry;
    if (nesting(entry.statement) + 1 >= ir::max_nesting) {
      detail::refuse(block.location,
                     fmt::format("blocks are nested more than {} deep", ir::max_nesting));
    }
    block.body.push_back(entry.statement);
    writes.insert(writes.end(), entry.writes.begin(), entry.writes.end());
    detail::add_mentions(mentions, statement.data->mentions, block.location);
  }
  block.binders = detail::bind(over, mentions, where);
  for (const Statement& statement : body) {
    statement.data->entry->is_nested = true;
  }
  return record({std::move(block)}, std::move(writes), mentions);
}

}  // namespace weft
