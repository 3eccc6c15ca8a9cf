// The order of a stage's loops that walks its sparse operands as they are stored.
#pragma once

#include <vector>

#include "schedule/stage.h"

namespace weft::autosched {

/// An access to a sparse tensor, in the format that the user gave it.
struct SparseOperand {
  std::vector<ir::Expr> subscripts;
  ir::Format format;
  bool is_const = false;
  bool is_result = false;

  bool uses(const ir::Symbol& index) const;
};

/// The stage's own tensor first, if that is sparse, and then those that it reads.
std::vector<SparseOperand> sparse_operands(const schedule::Pipeline& pipeline,
                                           const schedule::Stage& stage);

/// Positions among the stage's loops, outermost first. Where operands disagree the earlier one
/// wins, and a `const` one, which is transposed only once, always yields.
std::vector<size_t> walking_order(const schedule::Stage& stage,
                                  const std::vector<SparseOperand>& operands);

}  // namespace weft::autosched
