// Makes up the tensors that `weft bench` is not given.
#pragma once

#include "ir/program.h"
#include "tools/arguments.h"

namespace weft::tools {

/// The data is the same on every run. Throws a `UsageError` if a size is unknown, or if a missing
/// tensor is sparse or reaches a subscript or a bound, where random values would mean nothing.
void add_random_inputs(const ir::Program& program, Arguments& arguments);

}  // namespace weft::tools
