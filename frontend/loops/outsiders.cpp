#include "frontend/loops/outsiders.h"

#include <algorithm>
#include <map>
#include <set>

#include <utility>
#include "frontend/check/effects.h"
#include "frontend/check/order.h"
#include "frontend/loops/latches.h"
#include "ir/traverse.h"

namespace weft::frontend {
namespace {

using namespace ir;

/// The counts of one loop. Counts that pace the same dimension of a tensor share their loop.
using Counts = std::set<Symbol>;

bool follows(const Pace& pace, const Counts& counts) {
  return std::ranges::any_of(pace.counts,
                             [&](const auto& entry) { return counts.contains(entry.first); });
}

std::vector<Counts> loops_of(const Program& program) {
  std::vector<Counts> loops;
  for (const auto& [symbol, tensor] : program.tensors) {
    for (const Pace& pace : tensor.paces) {
      Counts joined;
      for (const auto& [count, owners] : pace.counts) {
        joined.insert(count);
      }
      std::erase_if(loops, [&](const Counts& loop) {
        const bool is_same = follows(pace, loop);
        joined.insert(is_same ? loop.begin() : loop.end(), loop.end());
        return is_same;
      });
      loops.push_back(std::move(joined));
    }
  }
  return loops;
}

/// The tensors that depend on what `loop` ends with. Those on a cycle with that do not count: they
/// are in an outer loop, and take the result of one of its earlier steps.
std::set<Symbol> waiting_for(const Program& program, const Counts& loop) {
  const auto is_latch = [&](const Symbol& tensor) {
    return std::ranges::any_of(
        loop, [&](const Symbol& count) { return is_latched_for(program.tensor(tensor), count); });
  };
  std::set<Symbol> nested;
  for (const std::vector<Symbol>& recurrence : find_recurrences(program)) {
    if (recurrence.size() > 1 && std::ranges::any_of(recurrence, is_latch)) {
      nested.insert(recurrence.begin(), recurrence.end());
    }
  }
  std::set<Symbol> waiting;
  const auto waits = [&](const Expr& expr) {
    return std::ranges::any_of(reads_of(program, expr), [&](const Expr& read) {
      return waiting.contains(read.symbol()) ||
             (is_final_read(program, read) && is_latch(read.symbol()));
    });
  };
  for (size_t known = SIZE_MAX; std::exchange(known, waiting.size()) != waiting.size();) {
    for (const Statement& statement : program.statements) {
      if (std::ranges::any_of(expressions_of(statement), waits)) {
        std::ranges::set_difference(written_by(statement), nested,
                                    std::inserter(waiting, waiting.end()));
      }
    }
  }
  return waiting;
}

/// For each definition, how many statements with updates come before it.
std::map<Symbol, int> updates_before(const Program& program) {
  std::map<Symbol, int> before;
  int updates = 0;
  for (const Statement& statement : program.statements) {
    if (const auto* definition = std::get_if<Definition>(&statement.node)) {
      before[definition->tensor] = updates;
    } else if (!std::holds_alternative<Check>(statement.node)) {
      ++updates;
    }
  }
  return before;
}

/// Outside its loop, a latched copy has only the end of the count to go by.
void read_final_count(const Program& program, Definition& copy) {
  const Expr so_far = copy.value.arg(0).arg(0);
  const Expr count = count_read(program.tensor(so_far.symbol()), so_far.args());
  copy.value =
      replace(copy.value, [&](const Expr& node) { return node == so_far ? count : Expr(); });
}

}  // namespace

void release_outsiders(Program& program) {
  const std::map<Symbol, int> updates = updates_before(program);
  for (const Counts& loop : loops_of(program)) {
    const std::set<Symbol> waiting = waiting_for(program, loop);
    for (Statement& statement : program.statements) {
      auto* definition = std::get_if<Definition>(&statement.node);
      Tensor* tensor = definition != nullptr ? &program.tensors.at(definition->tensor) : nullptr;
      const auto is_lost = [&](const Pace& pace) {
        return follows(pace, loop) &&
               (tensor->format || waiting.contains(tensor->symbol) ||
                std::ranges::any_of(pace.counts, [&](const auto& entry) {
                  return waiting.contains(entry.first) ||
                         updates.at(entry.first) != updates.at(tensor->symbol);
                }));
      };
      if (tensor == nullptr || std::ranges::none_of(tensor->paces, is_lost)) {
        continue;
      }
      const Pace& first = tensor->paces.front();
      if (first.dimension == tensor->latched_dimension && is_lost(first) &&
          !is_latched_for(*tensor, tensor->symbol)) {
        read_final_count(program, *definition);
      }
      std::erase_if(tensor->paces, is_lost);
    }
  }
}

}  // namespace weft::frontend
