// Which temporaries cannot run inside a loop, although only its steps are needed of them.
#pragma once

#include "ir/program.h"

namespace weft::frontend {

/// Takes the pace from a tensor that is sparse, that an update separates from the loop, or that
/// needs the loop to have ended. Such a tensor is computed whole, before the loop or after it.
void release_outsiders(ir::Program& program);

}  // namespace weft::frontend
