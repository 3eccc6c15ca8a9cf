// An array of unsigned numbers on the device, as the kernels of `device/` take it.
#pragma once

#include <cstdint>

#include "runtime/gpu/device.h"
#include "runtime/gpu/sparse/kernels.h"

namespace weft::runtime::gpu {

/// One that has not been given a value is all zeros.
struct Column {
  int64_t bytes() const { return elements.bytes; }

  Address address = 0;
  Elements elements{};
};

constexpr Column counting{0, {Elements::counting}};

constexpr Column constant(uint64_t value) {
  return {0, {Elements::constant, value}};
}

inline Column column_at(const void* array, int64_t element_bytes) {
  return {address_of(array), {element_bytes}};
}

}  // namespace weft::runtime::gpu
