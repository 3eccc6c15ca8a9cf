#include "frontend/graph/dead_code.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "frontend/check/effects.h"

namespace weft::frontend {
namespace {

using namespace ir;

bool has_check(const Statement& statement) {
  const auto* block = std::get_if<ForBlock>(&statement.node);
  return block != nullptr ? std::ranges::any_of(block->body, has_check)
                          : std::holds_alternative<Check>(statement.node);
}

}  // namespace

void remove_dead_code(Program& program, const std::set<Symbol>& kept) {
  std::vector<Statement>& statements = program.statements;
  std::map<Symbol, std::vector<size_t>> writers;  // Of the tensors not yet known to be needed.
  std::vector<size_t> pending;
  for (size_t number = 0; number < statements.size(); ++number) {
    for (const Symbol& tensor : written_by(statements[number])) {
      writers[tensor].push_back(number);
    }
    if (has_check(statements[number])) {
      pending.push_back(number);
    }
  }
  const auto need = [&](const Symbol& tensor) {
    if (const auto entry = writers.extract(tensor)) {
      pending.insert(pending.end(), entry.mapped().begin(), entry.mapped().end());
    }
  };
  std::ranges::for_each(program.parameters, need);
  std::ranges::for_each(kept, need);

  std::set<size_t> live;
  while (!pending.empty()) {
    const size_t number = pending.back();
    pending.pop_back();
    if (!live.insert(number).second) {
      continue;
    }
    std::ranges::for_each(written_by(statements[number]), need);
    for (const Expr& expr : expressions_of(statements[number])) {
      std::ranges::for_each(reads_of(program, expr), need, &Expr::symbol);
    }
  }
  std::vector<Statement> remaining;
  for (const size_t number : live) {
    remaining.push_back(std::move(statements[number]));
  }
  statements = std::move(remaining);
}

}  // namespace weft::frontend
