#include "bench/gpu/device.h"

#include <weft/view.h>

#include <algorithm>
#include <array>

#include "runtime/gpu/device.h"
#include "runtime/gpu/sparse_copies.h"

namespace suite {
namespace {

namespace gpu = weft::runtime::gpu;

/// Its context stays current, so that cuBLAS and cuSPARSE find it too.
const gpu::Device& device() {
  static const gpu::Device& opened = []() -> const gpu::Device& {
#ifdef WEFT_SIMULATED
    const gpu::Driver* driver = weft_rt_simulated_driver();
#else
    const gpu::Driver* driver = weft_rt_cuda_driver();
#endif
    const gpu::Device* first = driver == nullptr ? nullptr : gpu::Device::open(*driver, 0);
    weft::throw_on_failure(first == nullptr ? WEFT_DEVICE_ERROR : WEFT_OK);
    weft::throw_on_failure(
        gpu::report(*driver, driver->push_context(first->context), "use the GPU"));
    return *first;
  }();
  return opened;
}

const gpu::Driver& driver() {
  return *device().driver;
}

void check(gpu::Result result, const char* action) {
  weft::throw_on_failure(gpu::report(driver(), result, action));
}

}  // namespace

DeviceMemory allocate(size_t bytes) {
  gpu::Address address = 0;
  check(driver().allocate(&address, std::max<size_t>(bytes, 1)), "allocate device memory");
  DeviceMemory memory(gpu::pointer_to(address), [](void* start) {
    driver().synchronize_context();
    driver().free(gpu::address_of(start));
  });
  poison(memory.get(), bytes);
  return memory;
}

DeviceMemory upload(const void* from, size_t bytes) {
  DeviceMemory memory = allocate(bytes);
  check(driver().copy_to_device(gpu::address_of(memory.get()), from, bytes, nullptr), "upload");
  check(driver().synchronize_context(), "upload");
  return memory;
}

void download(void* to, const void* from, size_t bytes) {
  check(driver().copy_to_host(to, gpu::address_of(from), bytes, nullptr), "download");
  check(driver().synchronize_context(), "download");
}

void upload(const weft_sparse& from, weft_sparse& to) {
  gpu::Call call(device(), nullptr);
  gpu::copy_to_device(call, from, to);
  weft::throw_on_failure(call.end(WEFT_OK, false));
}

void download(const weft_sparse& from, weft_sparse& to) {
  gpu::Call call(device(), nullptr);
  gpu::copy_to_host(call, from, to);
  weft::throw_on_failure(call.end(WEFT_OK, false));
}

void copy_on_device(void* to, const void* from, size_t bytes) {
  check(driver().copy_on_device(gpu::address_of(to), gpu::address_of(from), bytes, nullptr),
        "copy");
}

void poison(void* memory, size_t bytes) {
  check(driver().fill(gpu::address_of(memory), 0xff, bytes, nullptr), "fill device memory");
}

double seconds_per_call(const std::function<void()>& call, int count) {
  constexpr const char* action = "time a call";
  static const std::array<gpu::Event, 2> events = [] {
    std::array<gpu::Event, 2> made{};
    for (gpu::Event& event : made) {
      check(driver().create_event(&event, 0), action);
    }
    return made;
  }();
  check(driver().record_event(events[0], nullptr), action);
  for (int i = 0; i < count; ++i) {
    call();
  }
  check(driver().record_event(events[1], nullptr), action);
  check(driver().synchronize_event(events[1]), action);
  float milliseconds = 0;
  check(driver().milliseconds_between(&milliseconds, events[0], events[1]), action);
  return milliseconds / 1e3 / count;
}

int calls_in(double seconds, const std::function<void()>& call) {
  return static_cast<int>(std::clamp(seconds / seconds_per_call(call, 1), 1.0, 1000.0));
}

const char* device_name() {
  static std::array<char, 256> name{};
  check(driver().device_name(name.data(), name.size(), device().handle), "name the GPU");
  return name.data();
}

bool is_simulated() {
  return driver().is_simulator;
}

}  // namespace suite
