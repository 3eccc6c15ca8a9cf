// The part of NVIDIA's driver API that Weft uses, as a table of functions. The table is filled from
// the driver's library, or by the simulator, so Weft builds without the CUDA Toolkit and the same
// host code serves both. Where there is a toolkit, a test compares all of this with cuda.h.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace weft::runtime::gpu {

using Address = unsigned long long;  // In a device's memory.
using Context = struct OpaqueContext*;
using Module = struct OpaqueModule*;
using Function = struct OpaqueFunction*;
using Stream = struct OpaqueStream*;  // Null is the default stream.
using Event = struct OpaqueEvent*;
using Pool = struct OpaquePool*;

/// Those that Weft tells apart, or that the simulator gives. There are many others.
enum class Result : uint32_t {
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  NoDevice = 100,
  InvalidDevice = 101,
  InvalidImage = 200,
  InvalidContext = 201,
  NotFound = 500,
  IllegalAddress = 700,
  LaunchOutOfResources = 701,
  MisalignedAddress = 716,
  LaunchFailed = 719,
  CooperativeLaunchTooLarge = 720,
};

enum class DeviceAttribute : uint32_t {
  Multiprocessors = 16,
  CapabilityMajor = 75,
  CapabilityMinor = 76,
  SupportsMemoryPools = 115,
};

enum class FunctionAttribute : uint32_t { MaxDynamicSharedBytes = 8 };

/// A launch with more dynamic shared memory than this needs `MaxDynamicSharedBytes`.
constexpr int default_shared_bytes = 48 << 10;

enum class PoolAttribute : uint32_t { ReleaseThreshold = 4 };

struct PoolProperties {
  uint32_t allocation_type = 1;  // Pinned: it does not migrate.
  uint32_t handle_types = 0;
  uint32_t location_type = 1;  // A device.
  int device = 0;
  std::array<uint64_t, 9> reserved{};
};

/// X(member, name in the library, parameters...). Each returns a Result.
#define WEFT_DRIVER_FUNCTIONS(X)                                                                  \
  X(initialize, cuInit, unsigned flags)                                                           \
  X(error_name, cuGetErrorName, Result error, const char** name)                                  \
  X(error_text, cuGetErrorString, Result error, const char** text)                                \
  X(count_devices, cuDeviceGetCount, int* count)                                                  \
  X(get_device, cuDeviceGet, int* device, int ordinal)                                            \
  X(device_name, cuDeviceGetName, char* name, int capacity, int device)                           \
  X(device_attribute, cuDeviceGetAttribute, int* value, DeviceAttribute attribute, int device)    \
  X(retain_primary_context, cuDevicePrimaryCtxRetain, Context* context, int device)               \
  X(push_context, cuCtxPushCurrent_v2, Context context)                                           \
  X(pop_context, cuCtxPopCurrent_v2, Context* context)                                            \
  X(synchronize_context, cuCtxSynchronize)                                                        \
  X(load_module, cuModuleLoadData, Module* module, const void* binary)                            \
  X(unload_module, cuModuleUnload, Module module)                                                 \
  X(find_function, cuModuleGetFunction, Function* function, Module module, const char* name)      \
  X(set_function_attribute, cuFuncSetAttribute, Function function, FunctionAttribute attribute,   \
    int value)                                                                                    \
  X(blocks_per_multiprocessor, cuOccupancyMaxActiveBlocksPerMultiprocessor, int* blocks,          \
    Function function, int threads, size_t shared_bytes)                                          \
  X(launch, cuLaunchKernel, Function function, unsigned grid_x, unsigned grid_y, unsigned grid_z, \
    unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, Stream stream,   \
    void** arguments, void** extra)                                                               \
  X(launch_cooperatively, cuLaunchCooperativeKernel, Function function, unsigned grid_x,          \
    unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,       \
    unsigned shared_bytes, Stream stream, void** arguments)                                       \
  X(allocate, cuMemAlloc_v2, Address* address, size_t bytes)                                      \
  X(free, cuMemFree_v2, Address address)                                                          \
  X(create_pool, cuMemPoolCreate, Pool* pool, const PoolProperties* properties)                   \
  X(set_pool_attribute, cuMemPoolSetAttribute, Pool pool, PoolAttribute attribute, void* value)   \
  X(allocate_on_stream, cuMemAllocFromPoolAsync, Address* address, size_t bytes, Pool pool,       \
    Stream stream)                                                                                \
  X(free_on_stream, cuMemFreeAsync, Address address, Stream stream)                               \
  X(copy_to_device, cuMemcpyHtoDAsync_v2, Address to, const void* from, size_t bytes,             \
    Stream stream)                                                                                \
  X(copy_to_host, cuMemcpyDtoHAsync_v2, void* to, Address from, size_t bytes, Stream stream)      \
  X(copy_on_device, cuMemcpyDtoDAsync_v2, Address to, Address from, size_t bytes, Stream stream)  \
  X(fill, cuMemsetD8Async, Address to, unsigned char byte, size_t bytes, Stream stream)           \
  X(synchronize_stream, cuStreamSynchronize, Stream stream)                                       \
  X(create_event, cuEventCreate, Event* event, unsigned flags)                                    \
  X(record_event, cuEventRecord, Event event, Stream stream)                                      \
  X(synchronize_event, cuEventSynchronize, Event event)                                           \
  X(milliseconds_between, cuEventElapsedTime, float* milliseconds, Event start, Event end)        \
  X(destroy_event, cuEventDestroy_v2, Event event)

struct Driver {
  bool is_simulator = false;

#define WEFT_DRIVER_MEMBER(member, name, ...) Result (*member)(__VA_ARGS__) = nullptr;
  WEFT_DRIVER_FUNCTIONS(WEFT_DRIVER_MEMBER)
#undef WEFT_DRIVER_MEMBER
};

}  // namespace weft::runtime::gpu

extern "C" {

/// NVIDIA's driver, loaded and initialized on first use. If that fails, it records a message and
/// gives null.
const weft::runtime::gpu::Driver* weft_rt_cuda_driver();

/// The simulator's. It is defined in runtime/sim/, which only programs that name it need to link.
const weft::runtime::gpu::Driver* weft_rt_simulated_driver();
}
