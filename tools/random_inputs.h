// Makes up the tensors that a measurement is not given.
#pragma once

#include "ir/program.h"
#include "tools/arguments.h"

namespace weft::tools {

/// Gives scalars their defaults, and fills the tensors that are missing.
/// The data is the same on every run. Throws a `UsageError` if a size is unknown, or if a missing
/// tensor is sparse or reaches a subscript or a bound, where random values would mean nothing.
Arguments completed_at_random(const ir::Program& program, Arguments arguments);

}  // namespace weft::tools
