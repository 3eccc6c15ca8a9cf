// A call of one kernel by another. The callee is checked by itself, so it means the same wherever
// it is called. Its statements are then copied into the caller, and nothing later knows of calls.
#pragma once

#include <map>
#include <string>

#include "frontend/check/expressions.h"
#include "frontend/check/extents.h"
#include "frontend/check/names.h"
#include "ir/program.h"
#include "ir/syntax.h"

namespace weft::frontend {

/// Checked kernels by name, with their statements in order and their sparse updates not yet moved.
using Callees = std::map<std::string, ir::Program>;

/// The kernel that is being checked.
struct Caller {
  ir::Program& program;
  Names& names;
  Extents& extents;
  ExpressionChecker& expressions;
};

/// Appends the statements of `callee` to the caller's, and defines the targets of `call`.
void expand_call(const syntax::KernelCall& call, const ir::Program& callee, const Caller& caller);

}  // namespace weft::frontend
