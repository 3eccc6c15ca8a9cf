#include "runtime/sim/memory.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "runtime/sim/fault.h"

namespace weft::sim {
namespace {

// An address is a tag that no host address has, a window, and an offset. An allocation starts in
// the middle of its window, and is aligned to no more than the driver promises.
constexpr Address tag = Address{1} << 62;
constexpr int offset_bits = 38;
constexpr uint64_t windows = tag >> offset_bits;
constexpr Address start_in_window = (Address{1} << (offset_bits - 1)) + 256;

uint64_t window_of(Address address) {
  return (address - tag) >> offset_bits;
}

/// Poisoning touches every page, so the system would kill a process that asked for too much.
size_t capacity() {
  static const size_t bytes = std::min<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2,
                                               size_t{1} << (offset_bits - 2));
  return bytes;
}

}  // namespace

Address Memory::allocate(size_t bytes, int device) {
  if (bytes == 0) {
    throw Fault(Result::InvalidValue, "an allocation of no bytes");
  }
  if (bytes > capacity() - bytes_in_use_ || allocations_.size() == windows) {
    throw Fault(Result::OutOfMemory,
                fmt::format("out of memory: {} bytes are wanted, and {} are free", bytes,
                            capacity() - bytes_in_use_));
  }
  do {
    next_window_ = (next_window_ + 1) % windows;
  } while (allocations_.contains(next_window_));
  const Address address = tag + (next_window_ << offset_bits) + start_in_window;
  // Atomic updates of small elements reach the whole word around them.
  const size_t padded = bytes + sizeof(uint32_t);
  auto data = std::make_unique_for_overwrite<std::byte[]>(padded);
  std::fill_n(data.get(), padded, poison);
  allocations_[next_window_] = {address, static_cast<int64_t>(bytes), device, false,
                                std::move(data)};
  bytes_in_use_ += bytes;
  return address;
}

void Memory::free(Address address) {
  const Allocation& allocation = holding(address, 0);
  if (allocation.address != address) {
    throw Fault(Result::InvalidValue, "the address to free is not the start of an allocation");
  }
  bytes_in_use_ -= allocation.bytes;
  allocations_.erase(window_of(address));
}

Allocation* Memory::near(Address address) {
  const auto found = allocations_.find(window_of(address));
  return is_device_address(address) && found != allocations_.end() ? &found->second : nullptr;
}

const std::byte* Memory::for_reading(Address address, size_t bytes) {
  const Allocation& allocation = holding(address, bytes);
  return allocation.data.get() + (address - allocation.address);
}

std::byte* Memory::for_writing(Address address, size_t bytes) {
  Allocation& allocation = holding(address, bytes);
  allocation.may_be_written = true;
  return allocation.data.get() + (address - allocation.address);
}

Allocation& Memory::holding(Address address, size_t bytes) {
  Allocation* allocation = near(address);
  if (allocation == nullptr) {
    throw Fault(Result::InvalidValue,
                fmt::format("device memory is expected, but this is {}", describe_stray(address)));
  }
  const uint64_t offset = address - allocation->address;
  const uint64_t size = allocation->bytes;
  if (offset > size || bytes > size - offset) {
    throw Fault(Result::InvalidValue,
                fmt::format("{} bytes at offset {} are outside their allocation of {} bytes", bytes,
                            static_cast<int64_t>(offset), size));
  }
  return *allocation;
}

bool is_device_address(Address address) {
  return address / tag == 1;
}

const char* describe_stray(Address address) {
  if (address == 0) {
    return "a null pointer";
  }
  return is_device_address(address) ? "a pointer to freed memory" : "a host pointer";
}

}  // namespace weft::sim
