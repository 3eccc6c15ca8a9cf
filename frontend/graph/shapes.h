// Symbolic shapes: which sizes are equal, and where each temporary is defined.
#pragma once

#include <map>
#include <string>

#include "ir/program.h"
#include "ir/traverse.h"
#include "schedule/index_form.h"

namespace weft::frontend {

class Shapes {
 public:
  /// Keeps a reference to `program`. Nothing is inferred until it is asked for.
  explicit Shapes(const ir::Program& program);

  /// The sizes that the requirements make equal to an expression of the others.
  const ir::Substitution& equal_sizes() const { return equal_sizes_; }
  /// Whether two extents are the same on every call that passes the requirements.
  bool are_equal(const ir::Expr& a, const ir::Expr& b) const;

  /// The declared shape, or for a function the box in which the reads that no condition on indices
  /// guards are in range. A side that they do not bound is missing.
  const schedule::Box& of(const ir::Symbol& tensor);

 private:
  schedule::Box infer(const ir::Definition& definition);

  const ir::Program& program_;
  ir::Substitution equal_sizes_;
  mutable schedule::IndexForm form_;
  std::map<ir::Symbol, schedule::Box> boxes_;
  size_t statements_seen_ = 0;
};

/// A line for each size that equals another, and for each temporary: `t: f32[H + 2, W]`.
std::string describe_shapes(const ir::Program& program);

}  // namespace weft::frontend
