// A dense tensor that owns its elements. This header needs C++17.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <string>
#include <vector>

#include <weft/view.h>

namespace weft {

/// Compact, row-major, aligned to 64 bytes and at first all zeros: `Buffer<float> x({rows, 64})`.
/// It converts to a `View` of its rank. A copy has elements of its own.
template <class T>
class Buffer {
 public:
  /// A tensor of rank 0, which has one element.
  Buffer() : Buffer(std::vector<int64_t>()) {}
  // NOLINTNEXTLINE(google-explicit-constructor): the list is a shape, not the elements.
  explicit Buffer(std::initializer_list<int64_t> shape) : Buffer(std::vector<int64_t>(shape)) {}
  explicit Buffer(std::vector<int64_t> shape)
      : shape_(std::move(shape)),
        size_(count_elements(shape_)),
        lines_((size_ * sizeof(T) + sizeof(Line) - 1) / sizeof(Line)) {}

  const std::vector<int64_t>& shape() const { return shape_; }
  size_t size() const { return size_; }

  T* data() { return reinterpret_cast<T*>(lines_.data()); }
  const T* data() const { return reinterpret_cast<const T*>(lines_.data()); }
  T* begin() { return data(); }
  const T* begin() const { return data(); }
  T* end() { return data() + size_; }
  const T* end() const { return data() + size_; }

  /// One index for each dimension. They are not checked.
  template <class... Indices>
  T& operator()(Indices... indices) {
    return data()[position(indices...)];
  }
  template <class... Indices>
  const T& operator()(Indices... indices) const {
    return data()[position(indices...)];
  }

  // NOLINTBEGIN(google-explicit-constructor): a buffer is passed wherever a view is taken.
  template <size_t Rank>
  operator View<T, Rank>() {
    return {data(), extents<Rank>()};
  }
  template <size_t Rank>
  operator View<const T, Rank>() const {
    return {data(), extents<Rank>()};
  }
  // NOLINTEND(google-explicit-constructor)

  /// It points into this buffer.
  weft_tensor descriptor() const {
    const auto rank = static_cast<int32_t>(shape_.size());
    return {const_cast<T*>(data()), {WEFT_CPU, 0}, rank, dtype_of<T>(), shape_.data(), nullptr, 0};
  }

 private:
  struct alignas(64) Line {
    std::array<T, 64 / sizeof(T)> elements;
  };

  static size_t count_elements(const std::vector<int64_t>& shape) {
    constexpr int64_t most = std::numeric_limits<int64_t>::max() / sizeof(Line);
    int64_t count = std::find(shape.begin(), shape.end(), 0) == shape.end() ? 1 : 0;
    for (const int64_t extent : shape) {
      if (extent < 0 || (count > 0 && extent > most / count)) {
        throw Error("a buffer's extent of " + std::to_string(extent) + " is negative or too large",
                    WEFT_BAD_SHAPE);
      }
      count *= extent;
    }
    return static_cast<size_t>(count);
  }

  template <class... Indices>
  int64_t position(Indices... indices) const {
    [[maybe_unused]] size_t dimension = 0;
    int64_t offset = 0;
    ((offset = offset * shape_[dimension++] + static_cast<int64_t>(indices)), ...);
    return offset;
  }

  template <size_t Rank>
  std::array<int64_t, Rank> extents() const {
    if (shape_.size() != Rank) {
      throw Error("a buffer of rank " + std::to_string(shape_.size()) +
                  " was given for a tensor of rank " + std::to_string(Rank));
    }
    std::array<int64_t, Rank> result{};
    std::copy_n(shape_.begin(), Rank, result.begin());
    return result;
  }

  std::vector<int64_t> shape_;
  size_t size_;
  std::vector<Line> lines_;
};

}  // namespace weft
