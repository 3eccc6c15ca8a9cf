// Removes from lowered loops what only a CPU has a use for.
#pragma once

#include "ir/loop.h"

namespace weft::codegen::cuda {

/// Drops prefetches, and writes out what combines lanes: a thread runs them one after another.
ir::Block without_cpu_features(ir::Block block);

}  // namespace weft::codegen::cuda
