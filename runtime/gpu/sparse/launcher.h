// Runs the kernels of `device/` as part of a call.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "runtime/gpu/call.h"
#include "runtime/gpu/sparse/column.h"

namespace weft::runtime::gpu {

#define WEFT_ENUMERATOR(name) name,
enum class SparseKernel : uint8_t { WEFT_SPARSE_KERNELS(WEFT_ENUMERATOR) };
#undef WEFT_ENUMERATOR

constexpr int64_t tiles_of(int64_t items) {
  return (items + tile_items - 1) / tile_items;
}

/// After the call has failed, nothing is done, and what would be read back is 0.
class Launcher {
 public:
  /// Loads the kernels, if this is their first use on the device.
  explicit Launcher(Call& call);

  Call& call() const { return call_; }

  /// Scratch memory.
  Column allocate(int64_t count, int64_t element_bytes) const;
  /// Accepts a stand-in.
  void free(const Column& column) const;

  /// Each kernel takes `count` first. The other arguments must have its parameters' sizes.
  template <class... Arguments>
  void for_each_item(SparseKernel kernel, int64_t count, Arguments... arguments) const {
    std::array<void*, sizeof...(arguments) + 1> addresses{&count, &arguments...};
    launch(kernel, blocks_for(count), addresses.data());
  }
  template <class... Arguments>
  void for_each_tile(SparseKernel kernel, int64_t count, Arguments... arguments) const {
    std::array<void*, sizeof...(arguments) + 1> addresses{&count, &arguments...};
    launch(kernel, tiles_of(count), addresses.data());
  }

  /// Replaces each of `count` 64-bit numbers by the sum of those before it.
  void scan(const Column& numbers, int64_t count) const;

  /// The same, with the sum of all written after them. It waits for that, and gives it.
  int64_t scan_and_total(const Column& numbers, int64_t count) const;

 private:
  int64_t blocks_for(int64_t items) const;
  void launch(SparseKernel kernel, int64_t blocks, void** arguments) const;

  Call& call_;
  std::span<LoadedKernel> kernels_;
};

}  // namespace weft::runtime::gpu
