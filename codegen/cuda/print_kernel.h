// A kernel as CUDA C++, with the user's names.
#pragma once

#include <set>
#include <string>

#include "codegen/cuda/kernel.h"

namespace weft::codegen::cuda {

/// The kernel has been through all passes. `sizes` are the arguments that cannot be negative.
std::string print_kernel(const Kernel& kernel, const std::set<ir::Symbol>& sizes,
                         const std::set<ir::Symbol>& written);

}  // namespace weft::codegen::cuda
