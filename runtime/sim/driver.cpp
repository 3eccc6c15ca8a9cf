// The driver's functions on the simulated device. They refuse what NVIDIA's refuse. All work is
// done before a call returns, so a kernel's fault is the result of its launch.
#include "runtime/gpu/driver.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>

#include "runtime/error.h"
#include "runtime/sim/device.h"
#include "runtime/sim/fault.h"

namespace weft::sim {
namespace {

namespace gpu = runtime::gpu;

/// It has no destructor, since static objects may call the driver as the program ends.
struct HostThread {
  std::array<int, 64> contexts;  // A stack of devices.
  size_t depth;
  Result failure;
  runtime::MessageBuffer report;
};

thread_local HostThread host_thread;

void require(bool condition, const char* cause, Result result = Result::InvalidValue) {
  if (!condition) {
    throw Fault(result, cause);
  }
}

int current_device() {
  require(host_thread.depth > 0, "this thread has no current context", Result::InvalidContext);
  return host_thread.contexts[host_thread.depth - 1];
}

void check_device(int number) {
  require(number >= 0 && number < devices, "there is no such device", Result::InvalidDevice);
}

template <class Objects>
auto find_handle(Objects& objects, const void* handle, const char* cause) {
  const auto found =
      std::ranges::find_if(objects, [&](const auto& object) { return &object == handle; });
  require(found != objects.end(), cause);
  return found;
}

auto find_module(gpu::Module module) {
  const auto found = find_handle(device().modules, module, "the module is not loaded");
  require(found->device() == current_device(), "the module belongs to another context",
          Result::InvalidContext);
  return found;
}

Kernel& find_kernel(gpu::Function function) {
  const int number = current_device();
  for (Module& module : device().modules) {
    for (Kernel& kernel : module.kernels()) {
      if (static_cast<void*>(&kernel) == function) {
        require(module.device() == number, "the function belongs to another context",
                Result::InvalidContext);
        return kernel;
      }
    }
  }
  throw Fault(Result::InvalidValue, "the function is in no loaded module");
}

auto find_event(gpu::Event event) {
  return find_handle(device().events, event, "there is no such event");
}

Pool& find_pool(gpu::Pool pool) {
  return *find_handle(device().pools, pool, "there is no such pool");
}

Memory& memory() {
  current_device();
  return device().machine.memory;
}

template <class Change>
void count(Change change) {
  if (std::optional<Counts>& counts = device().machine.counts) {
    change(*counts);
  }
}

void use_stream(gpu::Stream stream) {
  current_device();
  count([&](Counts& counts) { counts.streams.insert(stream); });
}

void count_copy(CopyCounts Counts::* direction, const void* host, size_t bytes) {
  require(host != nullptr && !is_device_address(reinterpret_cast<Address>(host)),
          "the host's side of a copy is not host memory");
  count([&](Counts& counts) {
    ++(counts.*direction).calls;
    (counts.*direction).bytes += bytes;
  });
}

void start(gpu::Function function, const Shape& shape, bool is_flat, gpu::Stream stream,
           void** arguments) {
  require(device().bad_setting.empty(), device().bad_setting.c_str());
  require(is_flat, "the simulator runs only blocks of one dimension");
  use_stream(stream);
  sim::launch(device().machine, find_kernel(function), shape, arguments);
}

/// Named as the members of the table. Each throws a Fault where the driver gives an error.
namespace calls {

void initialize(unsigned flags) {
  require(flags == 0, "the flags must be zero");
}

void error_name(Result error, const char** name) {
  static constexpr std::pair<Result, const char*> names[] = {
      {Result::Success, "CUDA_SUCCESS"},
      {Result::InvalidValue, "CUDA_ERROR_INVALID_VALUE"},
      {Result::OutOfMemory, "CUDA_ERROR_OUT_OF_MEMORY"},
      {Result::InvalidDevice, "CUDA_ERROR_INVALID_DEVICE"},
      {Result::InvalidImage, "CUDA_ERROR_INVALID_IMAGE"},
      {Result::InvalidContext, "CUDA_ERROR_INVALID_CONTEXT"},
      {Result::NotFound, "CUDA_ERROR_NOT_FOUND"},
      {Result::IllegalAddress, "CUDA_ERROR_ILLEGAL_ADDRESS"},
      {Result::MisalignedAddress, "CUDA_ERROR_MISALIGNED_ADDRESS"},
      {Result::LaunchFailed, "CUDA_ERROR_LAUNCH_FAILED"},
      {Result::CooperativeLaunchTooLarge, "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE"}};
  const auto* found = std::ranges::find(names, error, &std::pair<Result, const char*>::first);
  *name = found == std::end(names) ? "CUDA_ERROR_UNKNOWN" : found->second;
}

void error_text(Result error, const char** text) {
  if (error == host_thread.failure) {
    *text = host_thread.report.data();
  } else {
    error_name(error, text);
  }
}

void count_devices(int* count) {
  *count = devices;
}

void get_device(int* number, int ordinal) {
  check_device(ordinal);
  *number = ordinal;
}

void device_name(char* name, int capacity, int number) {
  check_device(number);
  std::snprintf(name, capacity, "Weft simulator");
}

void device_attribute(int* value, gpu::DeviceAttribute attribute, int number) {
  check_device(number);
  switch (attribute) {
    case gpu::DeviceAttribute::Multiprocessors:
      *value = multiprocessors;
      return;
    case gpu::DeviceAttribute::CapabilityMajor:
      *value = capability_major;
      return;
    case gpu::DeviceAttribute::CapabilityMinor:
      *value = capability_minor;
      return;
    case gpu::DeviceAttribute::SupportsMemoryPools:
      *value = number == 0 ? 1 : 0;  // So that tests can take both paths.
      return;
  }
  throw Fault(Result::InvalidValue, "there is no such attribute");
}

void retain_primary_context(gpu::Context* context, int number) {
  check_device(number);
  device().contexts[number].is_retained = true;
  *context = reinterpret_cast<gpu::Context>(&device().contexts[number]);
}

void push_context(gpu::Context context) {
  const auto found = find_handle(device().contexts, context, "there is no such context");
  require(found->is_retained, "the context was not retained", Result::InvalidContext);
  require(host_thread.depth < host_thread.contexts.size(), "contexts are pushed and not popped");
  host_thread.contexts[host_thread.depth++] = found - device().contexts.begin();
}

void pop_context(gpu::Context* context) {
  Context& popped = device().contexts[current_device()];
  --host_thread.depth;
  if (context != nullptr) {
    *context = reinterpret_cast<gpu::Context>(&popped);
  }
}

void synchronize_context() {
  current_device();
  count([](Counts& counts) { ++counts.waits; });
}

void load_module(gpu::Module* module, const void* binary) {
  require(binary != nullptr, "there is no module to load");
  *module =
      reinterpret_cast<gpu::Module>(&device().modules.emplace_front(binary, current_device()));
}

void unload_module(gpu::Module module) {
  device().modules.erase(find_module(module));
}

void find_function(gpu::Function* function, gpu::Module module, const char* name) {
  for (Kernel& kernel : find_module(module)->kernels()) {
    if (std::string_view(kernel.entry->name) == name) {
      *function = reinterpret_cast<gpu::Function>(&kernel);
      return;
    }
  }
  throw Fault(Result::NotFound, fmt::format("the module has no kernel `{}`", name));
}

void set_function_attribute(gpu::Function function, gpu::FunctionAttribute attribute, int value) {
  require(attribute == gpu::FunctionAttribute::MaxDynamicSharedBytes, "there is no such attribute");
  require(value >= 0 && value <= max_block_shared_bytes,
          "a block cannot have that much shared memory");
  find_kernel(function).max_shared_bytes = value;
}

void blocks_per_multiprocessor(int* blocks, gpu::Function function, int threads,
                               size_t shared_bytes) {
  const Kernel& kernel = find_kernel(function);
  require(threads > 0, "a block needs threads");
  const bool fits =
      threads <= kernel.max_threads && shared_bytes <= static_cast<size_t>(kernel.max_shared_bytes);
  *blocks = fits ? resident_blocks(threads, shared_bytes) : 0;
}

void launch(gpu::Function function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
            unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
            gpu::Stream stream, void** arguments, void** extra) {
  require(extra == nullptr, "the simulator takes arguments only one by one");
  start(function, {{grid_x, grid_y, grid_z}, block_x, shared_bytes, false},
        block_y == 1 && block_z == 1, stream, arguments);
}

void launch_cooperatively(gpu::Function function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                          unsigned block_x, unsigned block_y, unsigned block_z,
                          unsigned shared_bytes, gpu::Stream stream, void** arguments) {
  start(function, {{grid_x, grid_y, grid_z}, block_x, shared_bytes, true},
        block_y == 1 && block_z == 1, stream, arguments);
}

void allocate(Address* address, size_t bytes) {
  *address = memory().allocate(bytes, current_device());
  count([](Counts& counts) { ++counts.allocations; });
}

void free(Address address) {
  memory().free(address);
}

void create_pool(gpu::Pool* pool, const gpu::PoolProperties* properties) {
  int is_supported = 0;
  device_attribute(&is_supported, gpu::DeviceAttribute::SupportsMemoryPools, properties->device);
  require(is_supported != 0, "the device has no memory pools");
  *pool = reinterpret_cast<gpu::Pool>(&device().pools.emplace_back(Pool{properties->device}));
}

void set_pool_attribute(gpu::Pool pool, gpu::PoolAttribute attribute, void* value) {
  find_pool(pool);
  require(attribute == gpu::PoolAttribute::ReleaseThreshold && value != nullptr,
          "there is no such attribute");
}

void allocate_on_stream(Address* address, size_t bytes, gpu::Pool pool, gpu::Stream stream) {
  use_stream(stream);
  require(find_pool(pool).device == current_device(), "the pool is another device's");
  allocate(address, bytes);
  // This is a kernel's scratch. A stage that is skipped leaves it as it is, for spare points to
  // read.
  memory().near(*address)->may_be_written = true;
}

void free_on_stream(Address address, gpu::Stream stream) {
  use_stream(stream);
  free(address);
}

void copy_to_device(Address to, const void* from, size_t bytes, gpu::Stream stream) {
  use_stream(stream);
  if (bytes > 0) {
    count_copy(&Counts::to_device, from, bytes);
    std::memcpy(memory().for_writing(to, bytes), from, bytes);
  }
}

void copy_to_host(void* to, Address from, size_t bytes, gpu::Stream stream) {
  use_stream(stream);
  if (bytes > 0) {
    count_copy(&Counts::to_host, to, bytes);
    std::memcpy(to, memory().for_reading(from, bytes), bytes);
  }
}

void copy_on_device(Address to, Address from, size_t bytes, gpu::Stream stream) {
  use_stream(stream);
  if (bytes > 0) {
    require(std::max(to, from) - std::min(to, from) >= bytes, "a copy overlaps its source");
    std::memcpy(memory().for_writing(to, bytes), memory().for_reading(from, bytes), bytes);
  }
}

void fill(Address to, unsigned char byte, size_t bytes, gpu::Stream stream) {
  use_stream(stream);
  if (bytes > 0) {
    std::memset(memory().for_writing(to, bytes), byte, bytes);
  }
}

void synchronize_stream(gpu::Stream stream) {
  use_stream(stream);
  synchronize_context();
}

void create_event(gpu::Event* event, unsigned /*flags*/) {
  current_device();
  *event = reinterpret_cast<gpu::Event>(&device().events.emplace_front());
}

void record_event(gpu::Event event, gpu::Stream stream) {
  use_stream(stream);
  find_event(event)->time = std::chrono::steady_clock::now();
}

void synchronize_event(gpu::Event event) {
  find_event(event);
  synchronize_context();
}

void milliseconds_between(float* milliseconds, gpu::Event start, gpu::Event end) {
  const auto first = find_event(start)->time;
  const auto last = find_event(end)->time;
  require(first && last, "an event was not recorded");
  *milliseconds = std::chrono::duration<float, std::milli>(*last - *first).count();
}

void destroy_event(gpu::Event event) {
  device().events.erase(find_event(event));
}

}  // namespace calls

Result record_failure(Result result, const char* report) {
  host_thread.failure = result;
  std::snprintf(host_thread.report.data(), host_thread.report.size(), "%s", report);
  return result;
}

template <auto Call, class... Arguments>
Result guarded(Arguments... arguments) {
  try {
    const std::scoped_lock lock(device().mutex);
    Call(arguments...);
    return Result::Success;
  } catch (const Fault& fault) {
    return record_failure(fault.result, fault.what());
  } catch (const std::bad_alloc&) {
    return record_failure(Result::OutOfMemory, "out of memory");
  }
}

}  // namespace
}  // namespace weft::sim

const weft::runtime::gpu::Driver* weft_rt_simulated_driver() {
#define WEFT_SIMULATED_MEMBER(member, ...) weft::sim::guarded<weft::sim::calls::member>,
  static constexpr weft::runtime::gpu::Driver driver{true,
                                                     WEFT_DRIVER_FUNCTIONS(WEFT_SIMULATED_MEMBER)};
#undef WEFT_SIMULATED_MEMBER
  return &driver;
}
