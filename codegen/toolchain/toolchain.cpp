#include "codegen/toolchain/toolchain.h"

#include <algorithm>

#include "codegen/toolchain/host_compiler.h"
#include "codegen/toolchain/nvrtc.h"
#include "codegen/toolchain/prelude.h"

namespace weft::codegen {

std::string with_prelude(const std::string& kernels) {
  return prelude_for(kernels) + kernels;
}

std::vector<Binary> compile_device_code(const std::string& kernels,
                                        const std::vector<std::string>& names,
                                        const ir::Target& target) {
  const std::string prelude = prelude_for(kernels);
  if (target.gpu->is_simulated) {
    const int first_kernel_line = std::ranges::count(prelude, '\n') + 1;
    return {compile_for_simulator(prelude + kernels, first_kernel_line, names)};
  }
  return compile_with_nvrtc(prelude + kernels, target.gpu->architectures);
}

}  // namespace weft::codegen
