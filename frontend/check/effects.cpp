#include "frontend/check/effects.h"

#include <algorithm>
#include "ir/traverse.h"

namespace weft::frontend {

void for_each_expr(ir::Statement& statement, const std::function<void(ir::Expr&)>& visit) {
  const auto visit_bounds = [&](std::vector<ir::Binder>& binders) {
    for (ir::Binder& binder : binders) {
      visit(binder.begin);
      visit(binder.end);
    }
  };
  if (auto* definition = std::get_if<ir::Definition>(&statement.node)) {
    visit(definition->value);
  } else if (auto* update = std::get_if<ir::Update>(&statement.node)) {
    visit_bounds(update->indices);
    std::ranges::for_each(update->subscripts, visit);
    visit(update->value);
    if (update->where) {
      visit(update->where);
    }
  } else if (auto* block = std::get_if<ir::ForBlock>(&statement.node)) {
    visit_bounds(block->binders);
    for (ir::Statement& inner : block->body) {
      for_each_expr(inner, visit);
    }
  } else {
    visit(std::get<ir::Check>(statement.node).fault);
  }
}

std::vector<ir::Expr> expressions_of(const ir::Statement& statement) {
  std::vector<ir::Expr> expressions;
  for_each_expr(const_cast<ir::Statement&>(statement),
                [&](const ir::Expr& expr) { expressions.push_back(expr); });
  return expressions;
}

std::vector<ir::Expr> reads_of(const ir::Program& program, const ir::Expr& expr) {
  std::vector<ir::Expr> reads;
  ir::walk(expr, [&](const ir::Expr& node) {
    if (node.op() != ir::Op::Access) {
      return node->reads_memory;
    }
    const std::optional<ir::Padding>& padding = program.tensor(node.symbol()).padding;
    reads.push_back(
        padding ? ir::access(padding->source, node.args(), version(node), node->location) : node);
    if (padding && padding->value && padding->value.op() == ir::Op::Access) {
      reads.push_back(padding->value);
    }
    return true;
  });
  return reads;
}

std::set<ir::Symbol> written_by(const ir::Statement& statement) {
  if (const auto* definition = std::get_if<ir::Definition>(&statement.node)) {
    return {definition->tensor};
  }
  if (const auto* update = std::get_if<ir::Update>(&statement.node)) {
    return {update->tensor};
  }
  std::set<ir::Symbol> written;
  if (const auto* block = std::get_if<ir::ForBlock>(&statement.node)) {
    for (const ir::Statement& inner : block->body) {
      written.merge(written_by(inner));
    }
  }
  return written;
}

std::map<ir::Symbol, int> count_updates(const ir::Program& program) {
  std::map<ir::Symbol, int> versions;
  for (const ir::Statement& statement : program.statements) {
    if (!std::holds_alternative<ir::Definition>(statement.node)) {
      for (const ir::Symbol& tensor : written_by(statement)) {
        ++versions[tensor];
      }
    }
  }
  return versions;
}

}  // namespace weft::frontend
