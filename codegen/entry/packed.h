// The packed forms of entry.h, which do all the work of entering a kernel.
#pragma once

#include <vector>

#include "codegen/entry/entry.h"
#include "codegen/lower/lowered_kernel.h"
#include "ir/loop.h"
#include "ir/program.h"

namespace weft::codegen {

/// With the functions that hold the lowered code. Each comes after those that it calls.
std::vector<ir::Function> packed_functions(const ir::Program& program, const LoweredKernel& kernel,
                                           const DeviceImages& images);

/// The one that is the same for every kernel and target.
ir::Function release_function(const EntryNames& names);

}  // namespace weft::codegen
