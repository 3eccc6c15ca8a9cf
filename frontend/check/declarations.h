// The names, types and shapes that a kernel declares.
#pragma once

#include "frontend/check/expressions.h"
#include "frontend/check/names.h"
#include "ir/program.h"
#include "ir/syntax.h"

namespace weft::frontend {

/// Enters the parameters, the sizes and the `let` tensors into `program` and `names`, and reserves
/// the names of the other temporaries, whose types only their definitions give.
void declare_all(const syntax::Kernel& kernel, ir::Program& program, Names& names,
                 ExpressionChecker& expressions);

/// Refuses more dimensions than a tensor may have.
int checked_rank(const syntax::Name& name, size_t rank);

}  // namespace weft::frontend
