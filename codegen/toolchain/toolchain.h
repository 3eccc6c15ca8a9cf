// Turns printed CUDA kernels into what a driver loads: by NVRTC for a GPU, and by the host's C++
// compiler for the simulator. Both compile the same text.
#pragma once

#include <string>
#include <vector>

#include "ir/target.h"

namespace weft::codegen {

/// A whole CUDA file that includes nothing: the parts of runtime/device/ that the kernels use, and
/// then the kernels.
std::string with_prelude(const std::string& kernels);

/// What NVIDIA's assembler reports.
struct KernelResources {
  std::string name;
  int registers = 0;
  int stack_bytes = 0;  // Local memory: spills, and private arrays with a subscript that varies.
  int spilled_bytes = 0;
};

struct Binary {
  enum class Kind { Cubin, Ptx, Simulated };

  Kind kind = Kind::Cubin;
  int architecture = 0;
  std::string bytes;                     // PTX ends with a zero, as the driver needs.
  std::vector<KernelResources> kernels;  // Of a cubin.
};

/// For a GPU, a cubin for each architecture, and PTX of the oldest for all others. For the
/// simulator, one module. `kernels` has no prelude, and `names` are its `__global__` functions.
/// Throws `ir::Error` if the compiler is missing, or does not know an architecture.
std::vector<Binary> compile_device_code(const std::string& kernels,
                                        const std::vector<std::string>& names,
                                        const ir::Target& target);

/// Whether NVRTC can be loaded. WEFT_NVRTC may give its path, or be `off`.
bool has_nvrtc();

}  // namespace weft::codegen
