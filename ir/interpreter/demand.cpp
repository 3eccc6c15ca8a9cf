#include "ir/interpreter/demand.h"

#include <map>
#include <vector>

#include "ir/traverse.h"

namespace weft::ir::interpreter {
namespace {

/// For each tensor, the expressions that are evaluated to compute it.
using Formulas = std::map<Symbol, std::vector<Expr>>;

const Symbol& storage_of(const Program& program, const Expr& access) {
  const auto& padding = program.tensor(access.symbol()).padding;
  return padding ? padding->source : access.symbol();
}

void add_ranges(const std::vector<Binder>& binders, std::vector<Expr>& formulas) {
  for (const Binder& binder : binders) {
    formulas.insert(formulas.end(), {binder.begin, binder.end});
  }
}

void collect(const Statement& statement, Formulas& formulas) {
  if (const auto* definition = std::get_if<Definition>(&statement.node)) {
    formulas[definition->tensor].push_back(definition->value);
  } else if (const auto* update = std::get_if<Update>(&statement.node)) {
    std::vector<Expr>& own = formulas[update->tensor];
    add_ranges(update->indices, own);
    own.insert(own.end(), update->subscripts.begin(), update->subscripts.end());
    own.insert(own.end(), {update->value, update->where});
  } else if (const auto* block = std::get_if<ForBlock>(&statement.node)) {
    for (const Symbol& tensor : updated_tensors(statement)) {
      add_ranges(block->binders, formulas[tensor]);
    }
    for (const Statement& inner : block->body) {
      collect(inner, formulas);
    }
  }
}

/// The definitions of a recurrence are consecutive, and each of them lies between some definition
/// and a tensor that this one reads ahead.
std::set<Symbol> find_recurrent(const Program& program) {
  std::set<Symbol> recurrent;
  std::set<Symbol> defined;
  std::set<Symbol> awaited;
  const auto note_read = [&](const Symbol& tensor) {
    const Role role = program.tensor(tensor).role;
    if ((role == Role::Output || role == Role::Declared) && !defined.contains(tensor)) {
      awaited.insert(tensor);
    }
  };
  for (const Statement& statement : program.statements) {
    const auto* definition = std::get_if<Definition>(&statement.node);
    if (definition == nullptr) {
      continue;
    }
    walk(definition->value, [&](const Expr& node) {
      if (node.op() == Op::Access) {
        note_read(storage_of(program, node));
      }
      return node->reads_memory;
    });
    if (!awaited.empty()) {
      recurrent.insert(definition->tensor);
    }
    awaited.erase(definition->tensor);
    defined.insert(definition->tensor);
  }
  return recurrent;
}

}  // namespace

Demand find_demand(const Program& program) {
  Formulas formulas;
  for (const Statement& statement : program.statements) {
    collect(statement, formulas);
  }

  Demand demand{.recurrent = find_recurrent(program)};
  std::vector<Symbol> pending;
  const auto need = [&](const Symbol& tensor) {
    if (demand.needed.insert(tensor).second) {
      pending.push_back(tensor);
    }
  };
  for (const auto& [symbol, tensor] : program.tensors) {
    if (tensor.padding) {
      formulas[symbol].push_back(tensor.padding->value);
    } else if (tensor.role == Role::Output || tensor.role == Role::InOut) {
      need(symbol);
    }
  }
  const auto note_read = [&](const Expr& node) {
    if (node.op() == Op::Access) {
      const Symbol& stored = storage_of(program, node);
      need(node.symbol());
      need(stored);
      demand.versions_read.emplace(stored, version(node));
    }
    return true;
  };
  while (!pending.empty()) {
    const Symbol tensor = pending.back();
    pending.pop_back();
    for (const Expr& formula : formulas[tensor]) {
      walk(formula, note_read);
    }
  }
  return demand;
}

std::set<Symbol> updated_tensors(const Statement& statement) {
  std::set<Symbol> tensors;
  if (const auto* update = std::get_if<Update>(&statement.node)) {
    tensors.insert(update->tensor);
  } else if (const auto* block = std::get_if<ForBlock>(&statement.node)) {
    for (const Statement& inner : block->body) {
      tensors.merge(updated_tensors(inner));
    }
  }
  return tensors;
}

}  // namespace weft::ir::interpreter
