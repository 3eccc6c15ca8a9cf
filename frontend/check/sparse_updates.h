// Moves the updates of sparse tensors to dense ones.
#pragma once

#include "ir/program.h"

namespace weft::frontend {

/// Takes statements in their written order, and gives a program in which no sparse tensor has
/// updates. One that had them becomes a dense temporary, which keeps the stages and their names. A
/// hidden tensor of the same name and format is defined as a copy of its last version; it takes
/// the place of an output, and definitions read it instead of that version.
ir::Program separate_sparse_updates(ir::Program program);

}  // namespace weft::frontend
