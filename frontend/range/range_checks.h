// Makes a program safe: no access is out of range, no index arithmetic overflows, and no element
// is sure to depend on itself.
#pragma once

#include "ir/program.h"

namespace weft::frontend {

/// Takes a program as `check` gives it, with `Program::fixed` filled in, and adds requirements,
/// `Check` statements and the hidden tensors that those read. Once the requirements and the
/// checks above a statement have passed, no element that an output needs is out of range; and
/// they fail only if one would be. Points that no output needs are left for lowering to make safe.
///
/// A check that needs the values of a recurrence comes after it, and never inside. Hidden tensors
/// may form recurrences of their own.
///
/// Throws `ir::Error` for an access that is out of range at every size at which it runs, and for an
/// element that depends on itself.
ir::Program add_range_checks(const ir::Program& program);

}  // namespace weft::frontend
