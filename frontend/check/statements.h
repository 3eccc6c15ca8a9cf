// Checks the body of a kernel.
#pragma once

#include <vector>

#include "frontend/check/expressions.h"
#include "frontend/check/extents.h"
#include "frontend/check/names.h"
#include "ir/program.h"
#include "ir/syntax.h"

namespace weft::frontend {

/// Appends the statements of `body` to `program` in their written order, and enters the temporaries
/// that they define. Assumes that `declare_all` has run.
void check_statements(const std::vector<syntax::Statement>& body, ir::Program& program,
                      Names& names, Extents& extents, ExpressionChecker& expressions);

}  // namespace weft::frontend
