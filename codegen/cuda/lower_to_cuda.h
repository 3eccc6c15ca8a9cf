// From the scalar loops of a GPU target to CUDA kernels, and to host loops that launch them.
#pragma once

#include <iosfwd>

#include "codegen/lower/lowered_kernel.h"
#include "ir/program.h"
#include "ir/target.h"

namespace weft::codegen::cuda {

/// The result has `device` set, and its blocks are ready for the entry points. `trace` receives the
/// loops of each kernel after each pass. Throws an `ir::Error` if the device cannot run the
/// schedule.
LoweredKernel lower_to_cuda(const ir::Program& program, const LoweredKernel& nest,
                            const ir::Gpu& gpu, std::ostream* trace = nullptr);

}  // namespace weft::codegen::cuda
