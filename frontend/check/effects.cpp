#include "frontend/check/effects.h"

#include "ir/traverse.h"

namespace weft::frontend {
namespace {

void add_bounds(const std::vector<ir::Binder>& binders, std::vector<ir::Expr>& expressions) {
  for (const ir::Binder& binder : binders) {
    expressions.insert(expressions.end(), {binder.begin, binder.end});
  }
}

void add_expressions(const ir::Statement& statement, std::vector<ir::Expr>& expressions) {
  if (const auto* definition = std::get_if<ir::Definition>(&statement.node)) {
    expressions.push_back(definition->value);
  } else if (const auto* update = std::get_if<ir::Update>(&statement.node)) {
    add_bounds(update->indices, expressions);
    expressions.insert(expressions.end(), update->subscripts.begin(), update->subscripts.end());
    expressions.push_back(update->value);
    if (update->where) {
      expressions.push_back(update->where);
    }
  } else if (const auto* block = std::get_if<ir::ForBlock>(&statement.node)) {
    add_bounds(block->binders, expressions);
    for (const ir::Statement& inner : block->body) {
      add_expressions(inner, expressions);
    }
  } else {
    expressions.push_back(std::get<ir::Check>(statement.node).fault);
  }
}

}  // namespace

std::vector<ir::Expr> expressions_of(const ir::Statement& statement) {
  std::vector<ir::Expr> expressions;
  add_expressions(statement, expressions);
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

}  // namespace weft::frontend
