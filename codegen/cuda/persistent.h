// A whole region of host code as one cooperative kernel.
//
// Each block repeats the region's control flow around its own share of the work. What would have
// been a launch becomes a loop over *tasks*, which the blocks take in turn, and the blocks wait for
// each other only where one may read what another wrote.
#pragma once

#include "codegen/cuda/kernel.h"
#include "ir/index/facts.h"
#include "ir/target.h"

namespace weft::codegen::cuda {

/// As `shape_grid`, for a body with several grid loops, or with control flow around one. Buffers
/// that tasks share become the kernel's `temporaries`. Throws an `ir::Error` if nothing bounds
/// one's size.
void shape_persistent_grid(Kernel& kernel, ir::Facts& facts, const ir::Gpu& gpu);

}  // namespace weft::codegen::cuda
