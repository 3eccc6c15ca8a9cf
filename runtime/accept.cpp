// The checks that one descriptor must pass by itself.
#include <bit>
#include <cinttypes>

#include "runtime/abi.h"
#include "runtime/dtype.h"
#include "runtime/error.h"
#include "runtime/strides.h"

namespace weft::runtime {
namespace {

[[gnu::cold]] int32_t refuse_type(const weft_rt_operand& operand, weft_dtype given,
                                  weft_dtype declared) {
  if (const char* name = name_of(given)) {
    return fail(operand, WEFT_BAD_ARGUMENT, "has type %s, but is declared as %s", name,
                name_of(declared));
  }
  return fail(operand, WEFT_BAD_ARGUMENT,
              "has an unknown type (code %d, %d bits, %d lanes), but is declared as %s", given.code,
              given.bits, given.lanes, name_of(declared));
}

int32_t check_kind(const weft_rt_operand& operand, const weft_tensor* tensor, weft_dtype dtype,
                   weft_device_type device) {
  if (tensor == nullptr) {
    return fail(operand, WEFT_BAD_ARGUMENT, "is a null pointer");
  }
  if (const int32_t status = check_device(tensor->device, device)) {
    return name_operand(status, operand);
  }
  if (tensor->dtype != dtype) {
    return refuse_type(operand, tensor->dtype, dtype);
  }
  if (tensor->ndim != operand.rank) {
    return fail(operand, WEFT_BAD_ARGUMENT, "has rank %d, but is declared with rank %d",
                tensor->ndim, operand.rank);
  }
  if (tensor->ndim > 0 && tensor->shape == nullptr) {
    return fail(operand, WEFT_BAD_ARGUMENT, "has a null shape");
  }
  return WEFT_OK;
}

/// Sets `bytes`, and `strides` if they are not the compact ones.
int32_t measure(weft_rt_operand& operand, const int64_t* strides) {
  int64_t elements = 1;
  bool is_compact = true;
  for (int dimension = operand.rank - 1; dimension >= 0; --dimension) {
    const int64_t extent = operand.shape[dimension];
    if (extent < 0 || extent > max_extent) {
      return fail(operand, WEFT_BAD_SHAPE,
                  "has extent %" PRId64 " in dimension %d, outside 0 to %" PRId64, extent,
                  dimension, max_extent);
    }
    is_compact &= strides == nullptr || extent == 1 || strides[dimension] == elements;
    if (__builtin_mul_overflow(elements, extent, &elements)) {
      elements = INT64_MAX;  // An extent of 0 may yet come.
    }
  }
  if (__builtin_mul_overflow(elements, operand.element_bytes, &operand.bytes) ||
      operand.bytes > max_bytes) {
    return fail(operand, WEFT_BAD_SHAPE, "is too large: it has more than %" PRId64 " bytes",
                max_bytes);
  }
  operand.strides = is_compact || elements == 0 ? nullptr : strides;
  return WEFT_OK;
}

/// Sets the addresses of a tensor that has elements.
int32_t locate(weft_rt_operand& operand, const weft_tensor& tensor) {
  if (tensor.data == nullptr) {
    return fail(operand, WEFT_BAD_ARGUMENT, "has null data, but is not empty");
  }
  uintptr_t origin = 0;
  if (tensor.byte_offset > max_bytes ||
      __builtin_add_overflow(reinterpret_cast<uintptr_t>(tensor.data), tensor.byte_offset,
                             &origin)) {
    return fail(operand, WEFT_BAD_ARGUMENT, "has an impossible byte offset, %" PRIu64,
                tensor.byte_offset);
  }
  if ((origin & (operand.element_bytes - 1)) != 0) {
    return fail(operand, WEFT_BAD_ARGUMENT,
                "is misaligned: it starts at 0x%" PRIxPTR ", which is no multiple of %d", origin,
                operand.element_bytes);
  }
  const auto reach = operand.strides != nullptr ? reach_of(operand) : Reach{0, operand.bytes};
  if (!reach || __builtin_sub_overflow(origin, reach->below, &operand.low) ||
      __builtin_add_overflow(origin, reach->above, &operand.high)) {
    return fail(operand, WEFT_BAD_ARGUMENT,
                "has a shape and strides that reach outside the address space");
  }
  operand.origin = static_cast<char*>(tensor.data) + tensor.byte_offset;
  operand.data = operand.origin;
  return WEFT_OK;
}

int32_t accept(weft_rt_operand& operand, const weft_tensor* tensor, const char* place,
               const char* name, uint32_t dtype, int32_t rank, int32_t access,
               weft_device_type device) {
  const auto declared = std::bit_cast<weft_dtype>(dtype);
  operand.data = operand.origin = nullptr;
  operand.low = operand.high = 0;
  operand.place = place;
  operand.name = name;
  operand.rank = rank;
  operand.element_bytes = static_cast<int16_t>(declared.bits / 8);
  operand.access = static_cast<int16_t>(access);
  if (const int32_t status = check_kind(operand, tensor, declared, device)) {
    return status;
  }
  operand.shape = tensor->shape;
  operand.device = tensor->device;
  if (const int32_t status = measure(operand, tensor->strides)) {
    return status;
  }
  return operand.bytes == 0 ? WEFT_OK : locate(operand, *tensor);
}

}  // namespace
}  // namespace weft::runtime

int32_t weft_rt_accept(weft_rt_operand* operands, int32_t position, const weft_tensor* tensor,
                       const char* place, const char* name, uint32_t dtype, int32_t rank,
                       int32_t access) {
  return weft::runtime::accept(operands[position], tensor, place, name, dtype, rank, access,
                               WEFT_CPU);
}

int32_t weft_rt_accept_on_gpu(weft_rt_operand* operands, int32_t position,
                              const weft_tensor* tensor, const char* place, const char* name,
                              uint32_t dtype, int32_t rank, int32_t access) {
  return weft::runtime::accept(operands[position], tensor, place, name, dtype, rank, access,
                               WEFT_CUDA);
}
