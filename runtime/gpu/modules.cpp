#include "runtime/gpu/modules.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <optional>
#include <utility>

#include "runtime/error.h"
#include "runtime/gpu/image.h"
#include "runtime/gpu_abi.h"
#include "runtime/sparse/buffer.h"

namespace weft::runtime::gpu {
namespace {

/// Its kernels follow it in the same block.
struct LoadedModule {
  const Device* device;
  const char* image;
  uint64_t digest;
  Module module;
  std::span<LoadedKernel> kernels;
  LoadedModule* next;
};

pthread_mutex_t modules_mutex = PTHREAD_MUTEX_INITIALIZER;
LoadedModule* modules = nullptr;

template <class T>
T read_at(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

const char* entry_at(const char* image, uint32_t number) {
  return image + sizeof(ImageHeader) + number * sizeof(ImageEntry);
}

/// A cubin runs within its major version, and the driver compiles PTX for any later device.
bool can_run(const Device& device, const ImageEntry& entry) {
  if (device.driver->is_simulator || entry.kind == BinaryKind::Simulated) {
    return device.driver->is_simulator && entry.kind == BinaryKind::Simulated;
  }
  return entry.architecture <= device.architecture &&
         (entry.kind == BinaryKind::Ptx || entry.architecture / 10 == device.architecture / 10);
}

std::optional<ImageEntry> best_binary(const Device& device, const char* image, uint32_t count) {
  const auto merit = [](const ImageEntry& entry) {
    return std::pair(entry.kind == BinaryKind::Cubin, entry.architecture);
  };
  std::optional<ImageEntry> best;
  for (uint32_t number = 0; number < count; ++number) {
    const auto entry = read_at<ImageEntry>(entry_at(image, number));
    if (can_run(device, entry) && (!best || merit(entry) > merit(*best))) {
      best = entry;
    }
  }
  return best;
}

int32_t refuse_device(const Device& device, const char* image, uint32_t count) {
  std::array<char, 256> name{};
  std::array<char, 256> list{};
  device.driver->device_name(name.data(), name.size() - 1, device.handle);
  for (uint32_t number = 0; number < count; ++number) {
    const auto entry = read_at<ImageEntry>(entry_at(image, number));
    if (const size_t length = std::strlen(list.data()); entry.kind == BinaryKind::Cubin) {
      std::snprintf(list.data() + length, list.size() - length, " sm_%d", entry.architecture);
    }
  }
  constexpr int oldest_architecture = 80;
  return fail(WEFT_DEVICE_ERROR,
              "error: this kernel has no code for CUDA device %d (%s, sm_%d), only for%s\nhelp: %s",
              device.ordinal, name.data(), device.architecture, list.data(),
              device.architecture < oldest_architecture
                  ? "Weft needs sm_80 or later"
                  : "name the device's architecture in the target, as in `cuda:sm_86`");
}

/// The driver wants a binary to be aligned, and PTX to end with a zero.
int32_t load_binary(const Driver& driver, const char* image, const ImageEntry& entry,
                    Module& module) {
  Buffer copy;
  if (!copy.reserve(static_cast<int64_t>(entry.bytes) + 1, 1)) {
    return WEFT_OUT_OF_MEMORY;
  }
  *std::copy_n(image + entry.offset, entry.bytes, copy.data()) = '\0';
  return report(driver, driver.load_module(&module, copy.data()),
                "load the kernel's device code, which needs a driver for the major version of the "
                "CUDA Toolkit that built it");
}

int32_t load(LoadedModule& loaded, const ImageHeader& header) {
  const Driver& driver = *loaded.device->driver;
  const auto binary = best_binary(*loaded.device, loaded.image, header.binaries);
  if (!binary) {
    return refuse_device(*loaded.device, loaded.image, header.binaries);
  }
  if (const int32_t status = load_binary(driver, loaded.image, *binary, loaded.module)) {
    return status;
  }
  const char* name = entry_at(loaded.image, header.binaries);
  for (LoadedKernel& kernel : loaded.kernels) {
    std::construct_at(&kernel)->name = name;
    if (const int32_t status = report(
            driver, driver.find_function(&kernel.function, loaded.module, name), "find", name)) {
      driver.unload_module(loaded.module);
      return status;
    }
    name += std::strlen(name) + 1;
  }
  return WEFT_OK;
}

LoadedModule* remove_module(const char* image) {
  const Lock lock(modules_mutex);
  for (LoadedModule** link = &modules; *link != nullptr; link = &(*link)->next) {
    if ((*link)->image == image) {
      return std::exchange(*link, (*link)->next);
    }
  }
  return nullptr;
}

}  // namespace

Result LoadedKernel::allow_shared_bytes(const Driver& driver, int bytes) {
  if (bytes <= shared_bytes) {
    return Result::Success;
  }
  const Lock lock(modules_mutex);  // So that no thread lowers what another has raised.
  bytes = std::max<int>(bytes, shared_bytes);
  const Result result =
      driver.set_function_attribute(function, FunctionAttribute::MaxDynamicSharedBytes, bytes);
  if (result == Result::Success) {
    shared_bytes = bytes;
  }
  return result;
}

int32_t load_kernels(const Device& device, const char* image, std::span<LoadedKernel>& kernels) {
  const auto header = read_at<ImageHeader>(image);
  if (header.magic != ImageHeader().magic || header.version != ImageHeader().version) {
    return fail(WEFT_DEVICE_ERROR,
                "error: this kernel was compiled by another version of Weft than its runtime");
  }
  const Lock lock(modules_mutex);
  for (const LoadedModule* loaded = modules; loaded != nullptr; loaded = loaded->next) {
    if (loaded->image == image && loaded->digest == header.digest && loaded->device == &device) {
      kernels = loaded->kernels;
      return WEFT_OK;
    }
  }
  // Not from the caller's allocator, which need not last as long.
  auto* loaded = static_cast<LoadedModule*>(
      std::malloc(sizeof(LoadedModule) + header.kernels * sizeof(LoadedKernel)));
  if (loaded == nullptr) {
    return fail(WEFT_OUT_OF_MEMORY, "out of memory");
  }
  const std::span own(reinterpret_cast<LoadedKernel*>(loaded + 1), header.kernels);
  *loaded = {&device, image, header.digest, nullptr, own, modules};
  if (const int32_t status = load(*loaded, header)) {
    std::free(loaded);
    return status;
  }
  modules = loaded;
  kernels = own;
  return WEFT_OK;
}

}  // namespace weft::runtime::gpu

int32_t weft_rt_gpu_unload(const char* image) {
  using namespace weft::runtime::gpu;
  while (LoadedModule* loaded = remove_module(image)) {
    const Driver& driver = *loaded->device->driver;
    if (const CurrentDevice current(*loaded->device); current.result() == Result::Success) {
      driver.synchronize_context();
      driver.unload_module(loaded->module);
    }
    std::free(loaded);
  }
  return WEFT_OK;
}
