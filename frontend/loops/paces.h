// Finds the temporaries of which no step is needed that lies far past the end of a loop.
#pragma once

#include "ir/program.h"

namespace weft::frontend {

/// Takes a program in which only latched tensors have a pace. Gives one to every temporary that has
/// one and can run inside its loop, and takes it from the latched tensors that cannot.
void find_paces(ir::Program& program);

}  // namespace weft::frontend
