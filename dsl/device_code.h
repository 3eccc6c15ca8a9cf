// Compiles a GPU kernel's CUDA text, which `compile` leaves as it is: that needs NVIDIA's compiler
// or the host's, and scheduling, explaining and printing need neither.
#pragma once

#include <string>
#include <vector>
#include "dsl/compile.h"

namespace weft::driver {

/// The bytes that `runtime/gpu/image.h` describes. `source` has no prelude.
std::string compile_image(const std::string& source, const std::vector<std::string>& kernels,
                          const ir::Target& target);

/// The image of the kernels that scan, sort and build levels. A process compiles it once.
std::string sparse_library(const ir::Target& target);

/// The module to make an object file of. For a GPU it embeds the device code, and throws
/// `ir::Error` if that cannot be compiled here.
ir::Module complete_module(const Compilation& compilation, const ir::Target& target);

}  // namespace weft::driver
