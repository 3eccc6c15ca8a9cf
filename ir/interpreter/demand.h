// Which tensors of a program matter to its results.
#pragma once

#include <set>
#include <utility>

#include "ir/program.h"

namespace weft::ir::interpreter {

struct Demand {
  /// The results, and whatever the statements of a needed tensor mention.
  std::set<Symbol> needed;
  /// Each tensor and version that those statements read, also through a padded view.
  std::set<std::pair<Symbol, int>> versions_read;
  /// The tensors whose definitions may depend on themselves.
  std::set<Symbol> recurrent;
};

Demand find_demand(const Program& program);

/// The tensors that `statement` updates, at any depth.
std::set<Symbol> updated_tensors(const Statement& statement);

}  // namespace weft::ir::interpreter
