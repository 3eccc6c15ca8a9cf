#include "runtime/gpu/call.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>

#include "runtime/sparse/buffer.h"

namespace weft::runtime::gpu {
namespace {

constexpr std::array<int64_t, 3> largest_grid{INT32_MAX, 65535, 65535};

int32_t launch_from_words(Call& gpu, int32_t kernel, const int64_t* words, int32_t count,
                          bool is_cooperative) {
  Buffer arguments;
  if (gpu.has_failed() || !arguments.reserve(count + 1, sizeof(void*))) {
    gpu.check(WEFT_OUT_OF_MEMORY);
    return gpu.status;
  }
  for (int32_t number = 0; number < count; ++number) {
    arguments.data<const void*>()[number] = words + WEFT_RT_ARGUMENTS + number;
  }
  gpu.launch(gpu.kernels[kernel],
             {.grid = {words[WEFT_RT_GRID_X], words[WEFT_RT_GRID_Y], words[WEFT_RT_GRID_Z]},
              .threads = static_cast<int>(words[WEFT_RT_BLOCK_THREADS]),
              .shared_bytes = static_cast<int>(words[WEFT_RT_SHARED_BYTES]),
              .arguments = arguments.data<void*>(),
              .is_cooperative = is_cooperative});
  return gpu.status;
}

}  // namespace

Call::Call(const Device& device, Stream stream)
    : device(device), driver(*device.driver), stream(stream), current_(std::in_place, device) {
  check(current_->result(), "use the CUDA device");
}

int32_t Call::end(int32_t code, bool keeps_memory) {
  if (!current_) {
    return code;
  }
  check(code);
  check(scratch.free_all(stream), "free device memory");
  if (!keeps_memory || has_failed()) {
    check(lasting.free_all(stream), "free device memory");
  }
  current_.reset();
  if (has_failed()) {
    thread_message() = message_;  // The host code may have drawn wrong conclusions since.
  }
  return status;
}

bool Call::check(int32_t code) {
  if (!has_failed() && code != WEFT_OK) {
    status = code;
    message_ = thread_message();
  }
  return !has_failed();
}

bool Call::check(Result result, const char* action, const char* subject) {
  return !has_failed() && check(report(driver, result, action, subject));
}

void* Call::allocate(Allocations& owner, int64_t count, int64_t element_bytes, const char* name) {
  if (has_failed()) {
    return nullptr;
  }
  if (count < 0 || count > max_bytes / element_bytes) {
    check(fail(WEFT_OUT_OF_MEMORY,
               "out of memory: cannot allocate more than %" PRId64 " bytes for `%s`", max_bytes,
               name));
    return nullptr;
  }
  Address address = 0;
  const Result result = owner.add(device, address, count * element_bytes, stream);
  if (result != Result::Success) {
    std::array<char, 96> action{};
    std::snprintf(action.data(), action.size(), "allocate %" PRId64 " bytes on the device for",
                  count * element_bytes);
    check(result, action.data(), name);
    return nullptr;
  }
  return pointer_to(address);
}

void Call::free(const void* memory) {
  if (memory != nullptr && !has_failed()) {
    check(scratch.free(address_of(memory), stream), "free device memory");
  }
}

void Call::launch(LoadedKernel& kernel, Launch launch) {
  if (has_failed() || std::ranges::min(launch.grid) <= 0 ||
      !check(kernel.allow_shared_bytes(driver, launch.shared_bytes), "reserve shared memory for",
             kernel.name)) {
    return;
  }
  const auto side = [&](size_t axis) {
    return static_cast<unsigned>(std::min(launch.grid[axis], largest_grid[axis]));
  };
  if (!launch.is_cooperative) {
    check(driver.launch(kernel.function, side(0), side(1), side(2), launch.threads, 1, 1,
                        launch.shared_bytes, stream, launch.arguments, nullptr),
          "run", kernel.name);
    return;
  }
  int blocks = 0;
  if (check(driver.blocks_per_multiprocessor(&blocks, kernel.function, launch.threads,
                                             launch.shared_bytes),
            "plan", kernel.name)) {
    // If not even one block fits, the launch says why.
    const unsigned resident = std::max(blocks * device.multiprocessors, 1);
    check(driver.launch_cooperatively(kernel.function, std::min(side(0), resident), 1, 1,
                                      launch.threads, 1, 1, launch.shared_bytes, stream,
                                      launch.arguments),
          "run", kernel.name);
  }
}

void Call::clear(void* to, int64_t bytes) {
  if (!has_failed() && bytes > 0) {
    check(driver.fill(address_of(to), 0, bytes, stream), "clear device memory");
  }
}

void Call::copy(void* to, const void* from, int64_t bytes) {
  if (!has_failed() && bytes > 0) {
    check(driver.copy_on_device(address_of(to), address_of(from), bytes, stream),
          "copy device memory");
  }
}

/// The driver has read pageable memory by the time that it returns.
void Call::upload(void* to, const void* from, int64_t bytes) {
  if (!has_failed() && bytes > 0) {
    check(driver.copy_to_device(address_of(to), from, bytes, stream), "copy to the device");
  }
}

void Call::download(void* to, const void* from, int64_t bytes) {
  if (!has_failed() && bytes > 0) {
    check(driver.copy_to_host(to, address_of(from), bytes, stream), "copy from the device");
  }
  if (!has_failed()) {
    check(driver.synchronize_stream(stream), "finish the work on the device");
  }
}

}  // namespace weft::runtime::gpu

using namespace weft::runtime::gpu;

void* weft_rt_gpu_allocate(weft_rt_gpu* gpu, int64_t count, int32_t element_bytes,
                           const char* name) {
  return gpu->allocate(gpu->scratch, count, element_bytes, name);
}

int32_t weft_rt_gpu_keep(weft_rt_gpu* gpu, void** memory, int64_t bytes, const char* name) {
  *memory = gpu->allocate(gpu->lasting, bytes, 1, name);
  return gpu->status;
}

int32_t weft_rt_gpu_free(weft_rt_gpu* gpu, void* memory) {
  gpu->free(memory);
  return gpu->status;
}

int32_t weft_rt_gpu_status(const weft_rt_gpu* gpu) {
  return gpu->status;
}

int32_t weft_rt_gpu_launch(weft_rt_gpu* gpu, int32_t kernel, const int64_t* launch, int32_t count) {
  return launch_from_words(*gpu, kernel, launch, count, false);
}

int32_t weft_rt_gpu_launch_together(weft_rt_gpu* gpu, int32_t kernel, const int64_t* launch,
                                    int32_t count) {
  return launch_from_words(*gpu, kernel, launch, count, true);
}

uint64_t weft_rt_gpu_read(weft_rt_gpu* gpu, const void* buffer, int64_t index,
                          int32_t element_bytes) {
  uint64_t bits = 0;
  gpu->download(&bits, pointer_to(address_of(buffer) + index * element_bytes), element_bytes);
  return gpu->has_failed() ? 0 : bits;
}

int32_t weft_rt_gpu_write(weft_rt_gpu* gpu, void* buffer, int64_t index, int32_t element_bytes,
                          uint64_t bits) {
  void* const element = pointer_to(address_of(buffer) + index * element_bytes);
  // A copy from pageable memory may wait for the stream.
  if (bits == 0) {
    gpu->clear(element, element_bytes);
  } else {
    gpu->upload(element, &bits, element_bytes);
  }
  return gpu->status;
}
