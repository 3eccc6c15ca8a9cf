// Under which entries of the sparse inputs the parts of a program are needed. Lowering passes such
// masks from readers to producers, so a plan may count on them.
#pragma once

#include <functional>
#include <map>

#include "ir/program.h"

namespace weft::autosched {

/// What the inputs must store for `operand` not to decide `op` by itself: `and` over Stored.
ir::Expr mask_by(const ir::Program& program, ir::Op op, const ir::Expr& operand);

/// Visits the accesses and reductions in `expr`, each with a mask that holds wherever it matters if
/// `mask` does for `expr`. `visit` returns whether to go below the node.
void walk_with_masks(const ir::Program& program, const ir::Expr& expr, const ir::Expr& mask,
                     const std::function<bool(const ir::Expr&, const ir::Expr&)>& visit);

/// Takes the statements of a program from the last to the first.
class Demand {
 public:
  explicit Demand(const ir::Program& program);

  /// Over the indices of its definition. Empty if nothing that has been added reads it.
  ir::Expr of(const ir::Symbol& tensor) const;

  /// Notes the reads of a value that is needed under `mask`.
  void add(const ir::Expr& value, const ir::Expr& mask);

 private:
  const ir::Program* program_;
  std::map<ir::Symbol, std::vector<ir::Symbol>> indices_;
  std::map<ir::Symbol, ir::Expr> masks_;
};

}  // namespace weft::autosched
