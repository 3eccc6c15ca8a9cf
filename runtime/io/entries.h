// A tensor as a list of its entries.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/io/array.h"

namespace weft::io {

/// In any order. Entries at the same point add up.
struct Entries {
  std::vector<int64_t> shape;
  std::vector<int64_t> coordinates;      // One for each dimension, entry after entry.
  Array values{dtype_of<float>(), {0}};  // Of rank 1.

  int64_t size() const { return values.size(); }
  std::span<const int64_t> point(int64_t entry) const {
    return std::span(coordinates).subspan(entry * shape.size(), shape.size());
  }
};

/// `f64`, `u64` or `i64`: a type that holds every value of this one.
weft_dtype widest_of_kind(weft_dtype dtype);

/// As for an array, but a refusal names the entry's point.
Entries convert(Entries entries, weft_dtype dtype);

/// The same tensor with each point once, in row-major order. Refuses a point outside the shape,
/// and a sum that the type cannot hold.
Entries sum_duplicates(Entries entries);

/// The elements that differ from `fill`, in row-major order. Every NaN equals a fill of NaN.
Entries entries_of(const Array& array, const Number& fill);

/// In the type of the entries, with `fill` where there is none.
Array to_array(Entries entries, const Number& fill);

}  // namespace weft::io
