// What the steps of `stopping_loops.h` share about the tensors that they add.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/program.h"

namespace weft::frontend {

/// A new function, named `name` unless that is taken.
ir::Tensor& add_temporary(ir::Program& program, std::string name, ir::Type type, size_t rank,
                          bool is_hidden, const ir::Location& location);

/// Gives `tensor` a shape, and latches it for `count`. `owners` is as in `ir::Pace`.
void latch(ir::Tensor& tensor, std::vector<ir::Expr> shape, size_t dimension,
           const ir::Symbol& count, std::vector<std::optional<size_t>> owners);

bool is_latched_for(const ir::Tensor& tensor, const ir::Symbol& count);

/// The subscript at which a latched tensor has its final value.
ir::Expr last_step(const ir::Tensor& latched);

/// Whether `expr` reads a latched tensor there.
bool is_final_read(const ir::Program& program, const ir::Expr& expr);

/// The value of an `until`, from its latched count. It is clamped, so that its range is in view.
ir::Expr count_read(const ir::Tensor& count, std::vector<ir::Expr> subscripts);

/// A `count_read`, plus a constant.
struct CountedStep {
  ir::Expr access;
  ir::Expr count;
  int64_t offset = 0;
};

std::optional<CountedStep> as_counted_step(const ir::Program& program, const ir::Expr& expr);

/// The temporaries that are dense, and computed only where they are read.
bool is_plain_temporary(const ir::Program& program, const ir::Symbol& tensor);

std::vector<ir::Expr> variables(const std::vector<ir::Symbol>& symbols);

}  // namespace weft::frontend
