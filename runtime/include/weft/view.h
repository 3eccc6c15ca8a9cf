// Typed views of the caller's memory, and the exception that Weft's C++ interfaces throw.
// This header needs C++17.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <type_traits>

#include <weft/half.h>
#include <weft/runtime.h>

namespace weft {

/// A mistake in a program, a schedule, an argument or a file.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, int status = WEFT_BAD_ARGUMENT)
      : std::runtime_error(message), status_(status) {}

  /// A `weft_status`.
  int status() const { return status_; }

 private:
  int status_;
};

/// Turns what a kernel's C function returned into an exception.
inline void throw_on_failure(int status) {
  if (status != WEFT_OK) {
    throw Error(weft_error_message(), status);
  }
}

/// The descriptor's name for elements of type `T`.
template <class T>
constexpr weft_dtype dtype_of() {
  using Element = std::remove_cv_t<T>;
  constexpr uint8_t bits = 8 * sizeof(Element);
  if constexpr (std::is_same_v<Element, bool>) {
    return {WEFT_BOOL, bits, 1};
  } else if constexpr (std::is_same_v<Element, BFloat16>) {
    return {WEFT_BFLOAT, bits, 1};
  } else if constexpr (std::is_same_v<Element, Float16> || std::is_floating_point_v<Element>) {
    return {WEFT_FLOAT, bits, 1};
  } else {
    static_assert(std::is_integral_v<Element>, "Weft has no such element type");
    return {std::is_signed_v<Element> ? WEFT_INT : WEFT_UINT, bits, 1};
  }
}

/// A dense tensor that something else owns: `View x(values.data(), {rows, columns})`.
/// An input is a `View<const T, Rank>`, which a `View<T, Rank>` converts to.
template <class T, size_t Rank>
class View {
 public:
  using Extents = std::array<int64_t, Rank>;

  /// Compact and row-major.
  View(T* data, const Extents& shape) : data_(data), shape_(shape) {
    uint64_t stride = 1;  // Unsigned, since it is for the kernel to refuse an absurd shape.
    for (size_t dimension = Rank; dimension > 0; --dimension) {
      strides_[dimension - 1] = static_cast<int64_t>(stride);
      stride *= static_cast<uint64_t>(shape[dimension - 1]);
    }
  }

  /// Strides count elements, and may be negative or zero.
  View(T* data, const Extents& shape, const Extents& strides)
      : data_(data), shape_(shape), strides_(strides) {}

  /// A tensor of rank 0.
  explicit View(T* data) : data_(data) { static_assert(Rank == 0, "this view needs a shape"); }

  template <class Mutable, class = std::enable_if_t<std::is_same_v<const Mutable, T>>>
  View(const View<Mutable, Rank>& other)  // NOLINT(google-explicit-constructor): as for pointers.
      : View(other.data(), other.shape(), other.strides()) {}

  T* data() const { return data_; }
  const Extents& shape() const { return shape_; }
  const Extents& strides() const { return strides_; }

  /// The indices are not checked.
  template <class... Indices>
  T& operator()(Indices... indices) const {
    static_assert(sizeof...(indices) == Rank, "give one index for each dimension");
    [[maybe_unused]] size_t dimension = 0;
    int64_t offset = 0;
    ((offset += static_cast<int64_t>(indices) * strides_[dimension++]), ...);
    return data_[offset];
  }

  /// It points at this view's shape and strides, so it must not outlive the view.
  weft_tensor descriptor() const {
    return {const_cast<std::remove_const_t<T>*>(data_),
            {WEFT_CPU, 0},
            static_cast<int32_t>(Rank),
            dtype_of<T>(),
            shape_.data(),
            strides_.data(),
            0};
  }

 private:
  T* data_;
  Extents shape_{};
  Extents strides_{};
};

template <class T, size_t Rank>
View(T*, const int64_t (&)[Rank]) -> View<T, Rank>;
template <class T, size_t Rank>
View(T*, const int64_t (&)[Rank], const int64_t (&)[Rank]) -> View<T, Rank>;
template <class T>
View(T*) -> View<T, 0>;

}  // namespace weft
