// Checks the body of a kernel.
#pragma once

#include <vector>

#include "frontend/check/calls.h"
#include "ir/program.h"
#include "ir/syntax.h"

namespace weft::frontend {

/// Appends the statements of `body` to the kernel's program in their written order, and enters the
/// temporaries that they define. Assumes that `declare_all` has run.
void check_statements(const std::vector<syntax::Statement>& body, const Caller& kernel,
                      const Callees& callees);

/// What `view` gives outside its source. A value that reads tensors becomes a stage of `program`,
/// so that a view itself computes nothing.
ir::Expr padding_value(const syntax::Name& view, const ir::Expr& value, ir::Program& program);

}  // namespace weft::frontend
