// Compiles CUDA for the simulator, with the C++ compiler that CXX names, or else `c++`.
#pragma once

#include <string>
#include <vector>

#include "codegen/toolchain/toolchain.h"

namespace weft::codegen {

Binary compile_for_simulator(const std::string& source, int first_kernel_line,
                             const std::vector<std::string>& names);

}  // namespace weft::codegen
