// What the entry point of a GPU kernel does once its arguments have passed their own checks.
#include <span>
#include <utility>

#include "runtime/gpu/call.h"
#include "runtime/sparse/arena.h"

namespace weft::runtime::gpu {
namespace {

/// With no tensor to say which, it is the first.
int32_t choose_device(std::span<const weft_rt_operand> operands, const weft_rt_state* state,
                      int& ordinal) {
  const weft_rt_operand* first = nullptr;
  for (const weft_rt_operand& operand : operands) {
    if (operand.strides != nullptr) {
      return fail(operand, WEFT_BAD_ARGUMENT,
                  "is strided, but a GPU kernel takes only compact row-major tensors");
    }
    if (operand.device.device_type != WEFT_CUDA) {
      continue;
    }
    first = first != nullptr ? first : &operand;
    if (operand.device.device_id != first->device.device_id) {
      return fail(operand, WEFT_BAD_ARGUMENT, "is on CUDA device %d, but `%s` is on device %d",
                  operand.device.device_id, first->name, first->device.device_id);
    }
  }
  const Call* preparation = state != nullptr ? preparation_of(*state) : nullptr;
  const bool is_bound = preparation != nullptr && !preparation->lasting.is_empty();
  ordinal = is_bound ? preparation->device.ordinal : 0;
  if (first != nullptr && is_bound && first->device.device_id != ordinal) {
    return fail(*first, WEFT_BAD_ARGUMENT,
                "is on CUDA device %d, but the state was prepared on device %d",
                first->device.device_id, ordinal);
  }
  ordinal = first != nullptr ? first->device.device_id : ordinal;
  return WEFT_OK;
}

/// By way of the host, so that a kernel which only reads sparse tensors needs no code for it.
void change_index_width(Call& gpu, SparseArgument& argument) {
  const int bits = argument.index_bits;
  const int old_bits = std::exchange(argument.tensor.index_bits, bits);
  all_index_arrays(argument.tensor, [&](const void*& array, int64_t count) {
    Buffer given;
    Buffer changed;
    if (!given.reserve(count, old_bits / 8) || !changed.reserve(count, bits / 8)) {
      return gpu.check(WEFT_OUT_OF_MEMORY);
    }
    gpu.download(given.data(), array, count * (old_bits / 8));
    void* copy = gpu.allocate(gpu.lasting, count, bits / 8, argument.name);
    if (copy != nullptr) {
      copy_indices(changed.data(), bits, given.data(), old_bits, count);
      gpu.upload(copy, changed.data(), count * (bits / 8));
      array = copy;
    }
    return !gpu.has_failed();
  });
}

}  // namespace
}  // namespace weft::runtime::gpu

int32_t weft_rt_gpu_start(weft_rt_gpu** gpu, weft_rt_arena* arena, const void* driver,
                          const char* image, const char* sparse_image, void* stream,
                          const weft_rt_operand* operands, int32_t count,
                          const weft_rt_state* state) {
  using namespace weft::runtime;
  using namespace weft::runtime::gpu;
  int ordinal = 0;
  if (const int32_t status = choose_device({operands, operands + count}, state, ordinal)) {
    return status;
  }
  const Device* device =
      driver != nullptr ? Device::open(*static_cast<const Driver*>(driver), ordinal) : nullptr;
  if (device == nullptr) {
    return WEFT_DEVICE_ERROR;
  }
  *gpu = arena->gpu = create<weft_rt_gpu>(*device, static_cast<Stream>(stream));
  if (*gpu == nullptr) {
    return WEFT_OUT_OF_MEMORY;
  }
  Call& call = **gpu;
  call.sparse_image = sparse_image;
  if (!call.has_failed() && image != nullptr) {
    call.check(load_kernels(*device, image, call.kernels));
  }
  arena->arguments.for_each([&](SparseArgument& argument) {
    if (argument.tensor.index_bits != argument.index_bits) {
      change_index_width(call, argument);
    }
  });
  return call.status;
}

int32_t weft_rt_gpu_release(weft_rt_state* state) {
  using namespace weft::runtime::gpu;
  Call& preparation = *preparation_of(*state);
  if (!preparation.lasting.is_empty()) {
    if (const CurrentDevice current(preparation.device); current.result() == Result::Success) {
      preparation.lasting.free_all(preparation.stream);
    }
  }
  return weft_rt_release(state);
}
