// Gives a kernel its meaning: resolves names, binds sizes, finds ranges and types.
#pragma once

#include <vector>

#include "ir/program.h"
#include "ir/syntax.h"

namespace weft::frontend {

/// The program that `kernel` means, or an `ir::Error` for its first mistake. Assumes nothing of
/// the kernel, which may come straight from the C++ DSL. Accesses are not yet known to be in
/// range: see `add_range_checks`. The statements of the kernels that it calls are among its own.
ir::Program check(const syntax::Kernel& kernel);

/// A bool over the sizes and scalars of `program`, as `specialize` takes.
ir::Expr check_condition(const ir::Program& program, const syntax::Expr& condition);

/// An Access to a tensor of `program` whose subscripts may use `indices`, as `prefetch` takes.
ir::Expr check_element(const ir::Program& program, const std::vector<ir::Symbol>& indices,
                       const syntax::Expr& element);

}  // namespace weft::frontend
