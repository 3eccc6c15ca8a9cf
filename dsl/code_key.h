// All that a kernel's machine code depends on, apart from the compiler itself.
#pragma once

#include <string>

#include "dsl/compile.h"

namespace weft::driver {

/// `program` is `kernel` checked, perhaps with values fixed and indices widened. `text` is the
/// kernel and its schedule as they are printed.
std::string code_key(const std::string& text, const syntax::Kernel& kernel,
                     const ir::Program& program, const Options& options);

}  // namespace weft::driver
