// NVIDIA's run-time compiler. It is loaded on first use, so Weft builds and starts without it.
#pragma once

#include <string>
#include <vector>

#include "codegen/toolchain/toolchain.h"

namespace weft::codegen {

std::vector<Binary> compile_with_nvrtc(const std::string& source,
                                       const std::vector<int>& architectures);

}  // namespace weft::codegen
