#include "frontend/check/sparse_updates.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "frontend/check/effects.h"
#include "ir/traverse.h"

namespace weft::frontend {
namespace {

void redirect_reads(ir::Program& program, const ir::Symbol& dense, int last_version,
                    const ir::Symbol& sparse) {
  const auto redirect = [&](const ir::Expr& node) {
    const bool reads_last =
        node.op() == ir::Op::Access && node.symbol() == dense && version(node) == last_version;
    return reads_last ? ir::access(sparse, node.args(), 0, node->location) : node;
  };
  for (ir::Statement& statement : program.statements) {
    auto* definition = std::get_if<ir::Definition>(&statement.node);
    if (definition != nullptr && ir::uses(definition->value, dense)) {
      definition->value = ir::rewrite(definition->value, redirect);
    }
  }
}

ir::Definition copy_of(const ir::Program& program, const ir::Symbol& dense, int last_version,
                       const ir::Symbol& sparse) {
  ir::Definition copy{.tensor = sparse};
  std::vector<ir::Expr> subscripts;
  for (const ir::Statement& statement : program.statements) {
    const auto* first = std::get_if<ir::Definition>(&statement.node);
    if (first == nullptr || first->tensor != dense) {
      continue;
    }
    copy.location = first->location;
    for (const ir::Symbol& index : first->indices) {
      subscripts.push_back(ir::var(copy.indices.emplace_back(index.name(), index.type())));
    }
  }
  copy.value = ir::access(dense, std::move(subscripts), last_version, copy.location);
  return copy;
}

}  // namespace

ir::Program separate_sparse_updates(ir::Program program) {
  for (const auto& [symbol, last_version] : count_updates(program)) {
    ir::Tensor& dense = program.tensors.at(symbol);
    if (!dense.format) {
      continue;
    }
    const ir::Symbol copy(symbol.name(), symbol.type());
    ir::Tensor& sparse = program.tensors[copy] = dense;
    sparse.symbol = copy;
    sparse.is_hidden = true;
    dense.role = ir::Role::Declared;
    dense.format.reset();
    dense.fill = {};
    std::ranges::replace(program.parameters, symbol, copy);
    redirect_reads(program, symbol, last_version, copy);
    program.statements.push_back({copy_of(program, symbol, last_version, copy)});
  }
  return program;
}

}  // namespace weft::frontend
