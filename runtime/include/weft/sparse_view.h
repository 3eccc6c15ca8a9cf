// Typed sparse tensors: views of the caller's arrays, and the results of kernels.
// This header needs C++17.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

#include <weft/sparse.h>
#include <weft/view.h>

namespace weft {
namespace detail {

template <class Index>
constexpr int index_bits_of() {
  static_assert(std::is_integral_v<Index> && (sizeof(Index) == 4 || sizeof(Index) == 8),
                "sparse indices are integers of 32 or 64 bits");
  return 8 * sizeof(Index);
}

/// The element type of a class with the interface of Eigen's `SparseMatrix`, `Map` and `Ref`.
template <class Matrix>
using EigenElement = std::decay_t<decltype(std::declval<const Matrix&>().outerIndexPtr(),
                                           *std::declval<const Matrix&>().valuePtr())>;

}  // namespace detail

/// A sparse input that something else owns.
template <class T, size_t Rank>
class SparseView {
 public:
  explicit SparseView(const weft_sparse& descriptor) : descriptor_(descriptor) {
    constexpr weft_dtype dtype = dtype_of<T>();
    if (descriptor.dtype.code != dtype.code || descriptor.dtype.bits != dtype.bits ||
        descriptor.ndim != static_cast<int32_t>(Rank)) {
      throw Error("a sparse descriptor does not have the element type and rank of its view");
    }
    descriptor_.owner = nullptr;
  }

  /// An Eigen matrix in compressed mode is `csr` if it is row-major, and otherwise `csc`.
  template <class Matrix,
            class = std::enable_if_t<Rank == 2 && std::is_same_v<detail::EigenElement<Matrix>, T>>>
  SparseView(const Matrix& matrix) {  // NOLINT(google-explicit-constructor): passed as it is.
    if (!matrix.isCompressed()) {
      throw Error("an Eigen matrix is not in compressed mode; call its makeCompressed() first");
    }
    using Index = std::decay_t<decltype(*matrix.innerIndexPtr())>;
    descriptor_ = (Matrix::IsRowMajor ? weft_csr : weft_csc)(
        dtype_of<T>(), detail::index_bits_of<Index>(), matrix.rows(), matrix.cols(),
        matrix.nonZeros(), matrix.outerIndexPtr(), matrix.innerIndexPtr(), matrix.valuePtr());
  }

  std::array<int64_t, Rank> shape() const {
    std::array<int64_t, Rank> extents{};
    std::copy_n(descriptor_.shape, Rank, extents.begin());
    return extents;
  }

  /// The number of `coordinates` of a compressed or hash level.
  int64_t count(size_t level) const { return descriptor_.levels[level].count; }

  /// `Index` must have the tensor's index width.
  template <class Index = int32_t>
  const Index* starts(size_t level) const {
    return indices<Index>(descriptor_.levels[level].starts);
  }
  template <class Index = int32_t>
  const Index* coordinates(size_t level) const {
    return indices<Index>(descriptor_.levels[level].coordinates);
  }
  const T* values() const { return static_cast<const T*>(descriptor_.values); }

  /// Throws what `weft_sparse_validate` finds.
  void validate() const { throw_on_failure(weft_sparse_validate(&descriptor_)); }

  const weft_sparse& descriptor() const { return descriptor_; }

 private:
  template <class, size_t>
  friend class SparseBuffer;

  SparseView() = default;

  template <class Index>
  const Index* indices(const void* array) const {
    if (array != nullptr && descriptor_.index_bits != detail::index_bits_of<Index>()) {
      throw Error("this sparse tensor has indices of " + std::to_string(descriptor_.index_bits) +
                  " bits, not " + std::to_string(detail::index_bits_of<Index>()));
    }
    return static_cast<const Index*>(array);
  }

  weft_sparse descriptor_{};
};

template <class Matrix>
SparseView(const Matrix&) -> SparseView<detail::EigenElement<Matrix>, 2>;

/// Views of a matrix with `count` entries, as `weft_csr`, `weft_csc` and `weft_coo` describe it.
template <class T, class Index>
SparseView<T, 2> csr_view(int64_t rows, int64_t columns, int64_t count, const Index* row_starts,
                          const Index* column_indices, const T* values) {
  return SparseView<T, 2>(weft_csr(dtype_of<T>(), detail::index_bits_of<Index>(), rows, columns,
                                   count, row_starts, column_indices, values));
}
template <class T, class Index>
SparseView<T, 2> csc_view(int64_t rows, int64_t columns, int64_t count, const Index* column_starts,
                          const Index* row_indices, const T* values) {
  return SparseView<T, 2>(weft_csc(dtype_of<T>(), detail::index_bits_of<Index>(), rows, columns,
                                   count, column_starts, row_indices, values));
}
template <class T, class Index>
SparseView<T, 2> coo_view(int64_t rows, int64_t columns, int64_t count, const Index* row_indices,
                          const Index* column_indices, const T* values) {
  return SparseView<T, 2>(weft_coo(dtype_of<T>(), detail::index_bits_of<Index>(), rows, columns,
                                   count, row_indices, column_indices, values));
}

/// Receives a kernel's sparse output, and owns it. It is then a view for other kernels to read.
/// Another call replaces the contents. It can be moved, and not copied.
template <class T, size_t Rank>
class SparseBuffer : public SparseView<T, Rank> {
 public:
  SparseBuffer() = default;
  SparseBuffer(SparseBuffer&& other) noexcept { std::swap(*output(), *other.output()); }
  SparseBuffer& operator=(SparseBuffer&& other) noexcept {
    std::swap(*output(), *other.output());
    return *this;
  }
  ~SparseBuffer() { weft_sparse_release(output()); }

  /// What a kernel's C function takes.
  weft_sparse* output() { return &this->descriptor_; }
};

}  // namespace weft
