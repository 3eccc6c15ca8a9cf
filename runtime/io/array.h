// A dense tensor that owns its elements. Everything in runtime/io reports by `weft::Error`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <weft/view.h>

#include "runtime/dtype.h"

namespace weft::io {

/// The exact value of an element of any type. A bool is the `uint64_t` 0 or 1.
using Number = std::variant<int64_t, uint64_t, double>;

/// Compact and row-major, and aligned to 64 bytes.
class Array {
 public:
  /// A single `f32` zero.
  Array() : Array(dtype_of<float>(), {}) {}
  /// Filled with zeros. Refuses a negative extent, and a size that memory cannot hold.
  Array(weft_dtype dtype, std::vector<int64_t> shape);

  weft_dtype dtype() const { return dtype_; }
  const std::vector<int64_t>& shape() const { return shape_; }
  /// The number of elements.
  int64_t size() const { return size_; }
  size_t bytes() const { return static_cast<size_t>(size_) * (dtype_.bits / 8); }

  std::byte* data() { return reinterpret_cast<std::byte*>(lines_.data()); }
  const std::byte* data() const { return reinterpret_cast<const std::byte*>(lines_.data()); }

  /// `T` must have the size of an element.
  template <class T>
  std::span<T> elements() {
    return {reinterpret_cast<T*>(data()), static_cast<size_t>(size_)};
  }
  template <class T>
  std::span<const T> elements() const {
    return {reinterpret_cast<const T*>(data()), static_cast<size_t>(size_)};
  }

  /// The element at a row-major position.
  Number at(int64_t position) const;

  /// Gives the same elements another shape, which must have as many.
  void reshape(std::vector<int64_t> shape) { shape_ = std::move(shape); }

  /// It points into this array.
  weft_tensor descriptor() const;

 private:
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };

  weft_dtype dtype_;
  std::vector<int64_t> shape_;
  int64_t size_ = 0;
  std::vector<Line> lines_;
};

/// The size of an array whose extents are not negative, or nothing if no machine could hold it.
std::optional<int64_t> byte_count(weft_dtype dtype, std::span<const int64_t> shape);

/// The same values in another type. A floating-point type takes the nearest value. An integer or
/// bool type refuses one that it cannot hold exactly, naming its position and the value.
Array convert(Array array, weft_dtype dtype);

/// The bytes of a number as an element of the given type, in the low bits. Refuses as `convert`
/// does.
uint64_t bits_of(const Number& number, weft_dtype dtype);

/// The first `count` elements, as an array of rank 1.
Array first_elements(Array array, int64_t count);

/// Such as `[2, 3]`.
std::string bracketed(std::span<const int64_t> numbers);

}  // namespace weft::io
