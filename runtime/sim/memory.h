// The devices' global memory. Its addresses are not the host's, and lie so far apart that a stray
// pointer still tells which allocation it came from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>

#include "runtime/gpu/driver.h"

namespace weft::sim {

using runtime::gpu::Address;

/// What memory holds before it is written: NaN as any float, and -1 as any integer.
constexpr std::byte poison{0xff};

struct Allocation {
  Address address = 0;
  int64_t bytes = 0;
  int device = 0;
  bool may_be_written = false;
  std::unique_ptr<std::byte[]> data;
};

class Memory {
 public:
  Address allocate(size_t bytes, int device);
  void free(Address address);

  /// The allocation that the address is in or near, if it has not been freed.
  Allocation* near(Address address);

  /// Where the host keeps these bytes. They must lie in one allocation.
  const std::byte* for_reading(Address address, size_t bytes);
  std::byte* for_writing(Address address, size_t bytes);

  int64_t allocation_count() const { return allocations_.size(); }

 private:
  Allocation& holding(Address address, size_t bytes);

  std::unordered_map<uint64_t, Allocation> allocations_;  // By window.
  uint64_t next_window_ = 0;
  size_t bytes_in_use_ = 0;
};

bool is_device_address(Address address);

/// For an address that is near no allocation: `a null pointer`, for example.
const char* describe_stray(Address address);

}  // namespace weft::sim
