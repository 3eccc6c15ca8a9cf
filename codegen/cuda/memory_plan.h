// Puts each buffer that a kernel declares in registers, in shared memory or in global scratch.
#pragma once

#include <optional>
#include "codegen/cuda/kernel.h"
#include "ir/index/facts.h"
#include "ir/target.h"

namespace weft::codegen::cuda {

/// Afterwards each Allocate has one constant extent and is PerThread or Shared, and the other
/// buffers are the kernel's `scratch`. Throws an `ir::Error` if one cannot be kept where the
/// schedule asks, or if nothing bounds its size before the launch.
void plan_memory(Kernel& kernel, ir::Facts& facts, const ir::Gpu& gpu);

/// The number of elements, if it is a constant. It saturates.
std::optional<int64_t> constant_size(const ir::Allocate& buffer);

}  // namespace weft::codegen::cuda
