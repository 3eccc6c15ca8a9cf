// Where in its loop nest a sparse definition starts each fiber of its result.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "codegen/lower/nest_context.h"

namespace weft::codegen {

/// The dimension that the innermost of a definition's own loops moves along.
size_t fiber_dimension_of(const schedule::Stage& stage);

class EntryWriter {
 public:
  /// `point` is the entry that is being computed, over the stage's loops.
  EntryWriter(const NestContext& context, std::vector<ir::Expr> point);

  /// The loops from `level` inwards, inside a fiber if they are the first to stay within one.
  ir::Block around(size_t level, const std::function<ir::Block()>& loops);

  ir::Block append(const ir::Expr& value) const;

 private:
  const EntrySink& sink_;
  std::vector<ir::Expr> point_;
  std::optional<size_t> fiber_level_;  // None if each entry has to be a fiber of its own.
  std::optional<Assembly::Fiber> fiber_;
};

}  // namespace weft::codegen
