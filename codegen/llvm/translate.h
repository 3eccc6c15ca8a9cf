// From a module of loop IR to one of LLVM IR, not yet optimized.
#pragma once

#include <llvm-c/Types.h>

#include "ir/library.h"

namespace weft::codegen {

/// Fills `destination`, which is empty and has the target's data layout.
void translate(const ir::Library& library, LLVMModuleRef destination);

}  // namespace weft::codegen
