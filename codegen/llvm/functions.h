// From statements to the bodies of LLVM functions. Parallel loops become functions of their own.
#pragma once

#include "codegen/llvm/builder.h"
#include "codegen/math/routine.h"
#include "ir/loop.h"

namespace weft::codegen {

/// `declaration` has the matching signature, and no body yet.
void define_function(Value declaration, const ir::Function& function, const ir::Target& target);
void define_routine(Value declaration, const math::Routine& routine, const ir::Target& target);

}  // namespace weft::codegen
