// Typed views of a GPU's memory. This header needs C++17.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <weft/sparse_view.h>
#include <weft/view.h>

namespace weft {

/// A compact row-major tensor that something else owns, on the CUDA device of that number:
/// `DeviceView x(pointer, {rows, columns})`. An input is a `DeviceView<const T, Rank>`.
template <class T, size_t Rank>
class DeviceView {
 public:
  using Extents = typename View<T, Rank>::Extents;

  DeviceView(T* data, const Extents& shape, int device = 0) : view_(data, shape), device_(device) {}

  /// A tensor of rank 0, on device 0. On another it is `DeviceView<T, 0>(data, {}, device)`.
  explicit DeviceView(T* data) : view_(data) {}

  template <class Mutable, class = std::enable_if_t<std::is_same_v<const Mutable, T>>>
  DeviceView(const DeviceView<Mutable, Rank>& other)  // NOLINT(google-explicit-constructor)
      : DeviceView(other.data(), other.shape(), other.device()) {}

  T* data() const { return view_.data(); }
  const Extents& shape() const { return view_.shape(); }
  int device() const { return device_; }

  /// It points at this view's shape, so it must not outlive the view.
  weft_tensor descriptor() const {
    weft_tensor tensor = view_.descriptor();
    tensor.device = {WEFT_CUDA, device_};
    return tensor;
  }

 private:
  View<T, Rank> view_;
  int device_ = 0;
};

template <class T, size_t Rank>
DeviceView(T*, const int64_t (&)[Rank], int = 0) -> DeviceView<T, Rank>;
template <class T>
DeviceView(T*) -> DeviceView<T, 0>;

/// Says that the arrays of a sparse view are on a CUDA device: `on_device(csr_view(...))`.
template <class T, size_t Rank>
SparseView<T, Rank> on_device(const SparseView<T, Rank>& view, int device = 0) {
  weft_sparse tensor = view.descriptor();
  tensor.device = {WEFT_CUDA, device};
  return SparseView<T, Rank>(tensor);
}

}  // namespace weft
