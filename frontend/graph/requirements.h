// Simplifies the conditions that are checked on entry.
#pragma once

#include "ir/program.h"

namespace weft::frontend {

/// Removes the requirements, and the parts of them, that hold whenever the shapes are valid and the
/// earlier ones have passed. So each call fails at the same step, with the same message, as before.
ir::Program with_simple_requirements(ir::Program program);

}  // namespace weft::frontend
