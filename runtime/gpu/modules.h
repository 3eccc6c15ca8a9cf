// Images that are loaded on devices: each once, by the first thread to need it there.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "runtime/gpu/device.h"

namespace weft::runtime::gpu {

struct LoadedKernel {
  /// Opts in to more dynamic shared memory than the default, if it has not already.
  Result allow_shared_bytes(const Driver& driver, int bytes);

  const char* name = nullptr;
  Function function = nullptr;
  std::atomic<int> shared_bytes = default_shared_bytes;
};

/// Gives the kernels of `image`, in its order, and returns a status. The device's context must be
/// current.
int32_t load_kernels(const Device& device, const char* image, std::span<LoadedKernel>& kernels);

}  // namespace weft::runtime::gpu
