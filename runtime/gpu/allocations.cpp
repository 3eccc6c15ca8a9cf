#include "runtime/gpu/allocations.h"

#include <algorithm>
#include <bit>
#include <span>

#include "runtime/gpu/device.h"

namespace weft::runtime::gpu {

Result Allocations::add(const Device& device, Address& address, int64_t bytes, Stream stream) {
  const Result result = make_room() ? device.allocate(address, bytes, stream) : Result::OutOfMemory;
  if (result == Result::Success) {
    device_ = &device;
    addresses_.data<Address>()[count_++] = address;
  }
  return result;
}

Result Allocations::take(Allocations& other, Address address) {
  if (!make_room()) {
    return Result::OutOfMemory;
  }
  if (!other.forget(address)) {
    return Result::InvalidValue;
  }
  device_ = other.device_;
  addresses_.data<Address>()[count_++] = address;
  return Result::Success;
}

Result Allocations::free(Address address, Stream stream) {
  return forget(address) ? device_->free(address, stream) : Result::InvalidValue;
}

Result Allocations::free_all(Stream stream) {
  Result first = Result::Success;
  while (count_ > 0) {
    const Result result = device_->free(addresses_.data<Address>()[--count_], stream);
    first = first != Result::Success ? first : result;
  }
  return first;
}

bool Allocations::make_room() {
  constexpr uint64_t least_room = 16;
  const uint64_t room = std::max(std::bit_ceil<uint64_t>(count_ + 1), least_room);
  return addresses_.reserve(static_cast<int64_t>(room), sizeof(Address));
}

bool Allocations::forget(Address address) {
  const std::span all(addresses_.data<Address>(), count_);
  const auto found = std::ranges::find(all, address);
  if (found == all.end()) {
    return false;
  }
  *found = all.back();
  --count_;
  return true;
}

/// Nobody is left to tell of a failure, such as that the driver has already shut down.
void Allocations::wait_and_free() {
  const CurrentDevice current(*device_);
  if (current.result() == Result::Success) {
    device_->driver->synchronize_context();
    for (const Address address : std::span(addresses_.data<Address>(), count_)) {
      device_->driver->free(address);
    }
  }
}

}  // namespace weft::runtime::gpu
