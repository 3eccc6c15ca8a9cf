// The reference interpreter: what a program means. It shares no lowering with the compiler.
#pragma once

#include "ir/interpreter/entry.h"
#include "ir/program.h"

namespace weft::ir::interpreter {

/// Runs `program`, as `check` gives it, on one operand for each parameter. Reductions and updates
/// go in the written order, and each operation is rounded. Every point is visited, whatever the
/// formats are. A sparse output gets, in row-major order, the elements that differ from its fill
/// and those that a stored entry went into.
///
/// Throws an `Error` if the entry checks fail, a needed access is out of range, or a needed element
/// depends on itself. Needed are:
/// - every element of an output;
/// - all of a tensor with updates, and every point of those updates that passes its `where`, if
///   a result depends on that tensor at all;
/// - of any other temporary, the elements that needed ones read under their conditions.
///   `any` and `all` read their whole range.
void interpret(const Program& program, const Operands& operands);

}  // namespace weft::ir::interpreter
