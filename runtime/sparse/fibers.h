// The steps from the entries that threads have written to a finished tensor: `concatenate`, then
// `sort_fibers` unless `are_in_order`, then `build_levels`. In each, `tensor` gives the format, the
// shape and the widths. Those that give false have run out of memory.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "runtime/sparse/levels.h"

namespace weft::runtime {

/// Entries in runs that differ only in one coordinate. Each fiber has a mark of `stride` numbers:
/// where its entries start, and then its other coordinates, its keys. No fiber is empty, and after
/// the last there is a mark that holds only a start.
struct Fibers {
  Buffer marks{Use::Marks};
  Buffer coordinates{Use::Coordinates};
  Buffer values{Use::Values};
  int64_t count = 0;
  int64_t stride = 1;

  int64_t* mark(int64_t fiber) const { return marks.data<int64_t>() + fiber * stride; }
  int64_t start(int64_t fiber) const { return *mark(fiber); }
  int64_t entries() const { return start(count); }

  bool reserve(const weft_sparse& tensor, int64_t fibers, int64_t entries) {
    return marks.reserve(fibers + 1, stride * static_cast<int64_t>(sizeof(int64_t))) &&
           coordinates.reserve(entries, tensor.index_bits / 8) &&
           values.reserve(entries, tensor.dtype.bits / 8);
  }
};

/// Negative, zero or positive as the keys of mark `a` come before, equal or follow those of `b`.
inline int64_t compare_keys(const int64_t* a, const int64_t* b, int64_t stride) {
  for (int64_t key = 1; key < stride; ++key) {
    if (a[key] != b[key]) {
      return a[key] - b[key];
    }
  }
  return 0;
}

/// The dimension of each key, and last that of the coordinates.
using Dimensions = std::array<int32_t, WEFT_MAX_LEVELS>;

/// Joins what two or more threads wrote, and takes their buffers if it can use them. The stretches
/// of each part whose keys ascend are merged.
bool concatenate(const weft_sparse& tensor, std::span<Fibers* const> parts, Fibers& whole);

/// Whether the entries ascend strictly, by their keys and then their coordinates.
bool are_in_order(const weft_sparse& tensor, const Fibers& fibers);

/// Replaces the fibers by ordered ones, without duplicates, that run along the last level and
/// whose keys are the coordinates of the other levels.
bool sort_fibers(const weft_sparse& tensor, const Dimensions& dimensions, Fibers& fibers);

/// Uses up fibers of that kind to give the tensor its arrays and counts. Returns a status.
int32_t build_levels(weft_sparse& tensor, Fibers& fibers, uint64_t fill, Storage& storage);

}  // namespace weft::runtime
