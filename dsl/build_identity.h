// Tells this build of the compiler from every other.
#pragma once

#include <string>

namespace weft::driver {

/// The linker's build IDs of the file that holds Weft's code, and of the shared LLVM and ISL.
/// Empty if the first has none.
const std::string& build_identity();

}  // namespace weft::driver
