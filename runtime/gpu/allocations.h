// Blocks of one device's memory that have the same owner.
#pragma once

#include <cstdint>

#include "runtime/gpu/driver.h"
#include "runtime/sparse/buffer.h"

namespace weft::runtime::gpu {

struct Device;

/// Every function but the destructor needs the device's context to be current.
class Allocations {
 public:
  Allocations() = default;
  Allocations(const Allocations&) = delete;
  Allocations& operator=(const Allocations&) = delete;

  /// Any stream may be using what is left, so it first waits for the whole device.
  ~Allocations() {
    if (count_ > 0) {
      wait_and_free();
    }
  }

  Result add(const Device& device, Address& address, int64_t bytes, Stream stream);

  /// Takes over one of the blocks of `other`.
  Result take(Allocations& other, Address address);

  /// These free in the order of `stream`.
  Result free(Address address, Stream stream);
  Result free_all(Stream stream);

  bool is_empty() const { return count_ == 0; }

 private:
  bool make_room();
  bool forget(Address address);
  void wait_and_free();

  const Device* device_ = nullptr;
  Buffer addresses_;
  int64_t count_ = 0;
};

}  // namespace weft::runtime::gpu
