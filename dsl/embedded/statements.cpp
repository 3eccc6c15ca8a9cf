// Accesses, and the definitions, updates and `for` blocks that are written with them.
#include <fmt/core.h>

#include <algorithm>
#include "dsl/embedded/errors.h"
#include "dsl/embedded/ledger.h"
#include "dsl/embedded/shared_parts.h"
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

syntax::Target as_target(const syntax::Node& access) {
  syntax::Target target{{access.text, access.location}};
  for (const syntax::Expr& subscript : access.args) {
    if (subscript->kind != syntax::Kind::Name) {
      detail::refuse(
          access.location,
          fmt::format("the left side of a definition takes indices, not `{}`",
                      syntax::excerpt(subscript)),
          "define the whole tensor with `=`, then change elements with `.assign(value)`");
    }
    target.indices.push_back({subscript->text, subscript->location});
  }
  return target;
}

/// The object that `expr` names or subscripts, if it does only that.
const detail::Identity* tensor_of(const Expr& expr) {
  const syntax::Node& node = *expr.data().node;
  const bool is_named = node.kind == syntax::Kind::Name || node.kind == syntax::Kind::Access;
  return is_named ? expr.data().mentions.at(node.text)->identity.get() : nullptr;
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
  const auto [name, indices] = as_target(target);
  syntax::Definition definition{name, indices, value.data().node};
  Mentions mentions = access().data().mentions;
  detail::add_mentions(mentions, value.data().mentions, target.location);
  record({std::move(definition)}, {tensor().data()->identity.get()}, mentions);
}

void Kernel::call(const std::vector<Operand>& arguments, const std::vector<Operand>& targets,
                  detail::Where where) const {
  const ir::Location location = detail::locate(where);
  syntax::KernelCall call{
      .kernel = {name(), location},
      .callee = std::make_shared<const syntax::Kernel>(detail::name_shared_parts(*data_).kernel)};
  std::vector<const detail::Identity*> writes;
  Mentions mentions;
  for (const Operand& target : targets) {
    const detail::Identity* tensor = tensor_of(target);
    if (tensor == nullptr ||
        (tensor->role != detail::Role::Output && tensor->role != detail::Role::Temporary)) {
      detail::refuse(
          location, fmt::format("a call cannot define `{}`", syntax::excerpt(target.data().node)),
          "list the arguments first, and then an `Output` or a `Tensor` for each output");
    }
    writes.push_back(tensor);
    call.targets.push_back(as_target(*target.data().node));
    detail::add_mentions(mentions, target.data().mentions, location);
  }
  const std::vector<syntax::Parameter>& inputs = call.callee->inputs;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (i < inputs.size() && inputs[i].qualifier == syntax::Qualifier::InOut) {
      writes.push_back(tensor_of(arguments[i]));
    }
    call.arguments.push_back(arguments[i].data().node);
    detail::add_mentions(mentions, arguments[i].data().mentions, location);
  }
  // No kernel would collect such a statement, and so none would find the mistake.
  if (writes.empty() || std::ranges::any_of(writes, [&](const detail::Identity* tensor) {
        return tensor == nullptr || !mentions.at(tensor->name().text)->ledger;
      })) {
    detail::refuse(location, fmt::format("this call gives `{}` nothing that it can write", name()),
                   "pass a target for each output, and a whole tensor that is no `Input` for each "
                   "`InOut`");
  }
  record({std::move(call)}, std::move(writes), mentions);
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
