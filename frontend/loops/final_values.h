// Lets a loop forget its history although `x[steps]` is read after it.
#pragma once

#include "ir/program.h"

namespace weft::frontend {

/// Redirects each read of a temporary at a `CountedStep`. A declared tensor gets a latched copy,
/// which takes that step as it goes by. A function gets a copy that is computed from such copies.
/// Leaves the statements in an order in which they can run.
void keep_final_values(ir::Program& program);

}  // namespace weft::frontend
