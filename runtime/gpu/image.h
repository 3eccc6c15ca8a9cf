// Device code as an object file holds it: one binary for each architecture, and the kernels' names.
//
// An image is an ImageHeader, an ImageEntry for each binary, the names as C strings, and then the
// binaries. It may lie at any address.
#pragma once

#include <array>
#include <cstdint>

namespace weft::runtime::gpu {

struct ImageHeader {
  std::array<char, 4> magic{'w', 'e', 'f', 't'};
  uint32_t version = 1;
  uint64_t digest = 0;  // Tells it from an image that lay at the same address before.
  uint32_t binaries = 0;
  uint32_t kernels = 0;
};

enum class BinaryKind : uint32_t { Cubin, Ptx, Simulated };

struct ImageEntry {
  BinaryKind kind = BinaryKind::Cubin;
  int32_t architecture = 0;
  uint64_t offset = 0;  // From the start of the image.
  uint64_t bytes = 0;
};

}  // namespace weft::runtime::gpu
