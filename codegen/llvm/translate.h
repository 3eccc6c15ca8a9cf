// From a module of loop IR to one of LLVM IR, not yet optimized.
#pragma once

#include <llvm-c/Types.h>

#include "ir/loop.h"
#include "ir/target.h"

namespace weft::codegen {

/// Fills `destination`, which is empty and has the target's data layout.
void translate(const ir::Module& module, const ir::Target& target, LLVMModuleRef destination);

}  // namespace weft::codegen
