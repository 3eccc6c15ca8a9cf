// Writing a sparse tensor: its entries are appended, fiber by fiber, and the runtime then puts them
// into its format.
#pragma once

#include <vector>

#include "ir/format.h"
#include "ir/loop.h"

namespace weft::codegen {

class Assembly {
 public:
  /// Starts it at the end of `block`.
  Assembly(const ir::Symbol& tensor, const ir::Format& format, const ir::Expr& fill,
           const std::vector<ir::Expr>& shape, size_t fiber_dimension, const ir::Expr& arena,
           ir::Block& block);

  /// The variables through which one thread appends to one fiber.
  struct Fiber {
    ir::Symbol pointers;  // Two views of the runtime's record.
    ir::Symbol numbers;
    ir::Symbol coordinates;
    ir::Symbol values;
    ir::Symbol count;
    ir::Symbol capacity;
  };

  size_t fiber_dimension() const { return fiber_dimension_; }

  /// The fiber through `point`, whose coordinate along the fiber is ignored.
  Fiber open(std::vector<ir::Expr> point, ir::Block& block) const;
  ir::Block append(const Fiber& fiber, const ir::Expr& coordinate, const ir::Expr& value) const;
  static ir::Stmt close(const Fiber& fiber);

  /// Gives the tensor's descriptor. `output` is the caller's, or empty for a temporary.
  ir::Expr finish(const ir::Expr& output, ir::Block& block) const;
  ir::Stmt discard() const;

 private:
  ir::Symbol tensor_;
  ir::Symbol handle_;
  ir::Scalar index_type_;
  size_t fiber_dimension_;
};

/// Binds `copy` to the descriptor of a copy of a tensor in another format.
ir::Block convert(const ir::Symbol& copy, const ir::Expr& source, const ir::Format& format,
                  const ir::Expr& arena);

}  // namespace weft::codegen
