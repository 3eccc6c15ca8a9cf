// The entry points of a kernel that is compiled for several instruction sets.
#pragma once

#include <span>
#include <vector>

#include "ir/loop.h"
#include "ir/program.h"
#include "ir/target.h"

namespace weft::codegen {

/// The `n` of the target `x86-64-vn`, or 0 for any other.
int x86_level(const ir::Target& target);

/// The packed forms. Each calls its namesake for the newest of `targets` that the processor can
/// run, by `name_for_target`, or fails with WEFT_UNSUPPORTED_CPU. The answer never changes in a
/// process, so a prepared state is run by the code that made it.
std::vector<ir::Function> dispatching_functions(const ir::Program& program,
                                                std::span<const ir::Target> targets);

}  // namespace weft::codegen
