// A kernel that has been compiled in this process.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <type_traits>

#include <weft/buffer.h>
#include <weft/device_view.h>
#include <weft/expr.h>
#include <weft/sparse_view.h>
#include <weft/view.h>
#include <span>
#include <vector>

// NOLINTBEGIN(google-explicit-constructor): the conversions capture the caller's place.
namespace weft {
namespace detail {

struct FunctionData;

template <class T>
concept ScalarValue =
    std::is_arithmetic_v<T> || std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

/// One argument of a call. It points into what it was made from.
struct Argument {
  template <class T>
  Argument(Buffer<T>& buffer, Where where = Where::current())
      : tensor(buffer.descriptor()), is_writable(true), where(where) {}
  template <class T>
  Argument(const Buffer<T>& buffer, Where where = Where::current())
      : tensor(buffer.descriptor()), where(where) {}
  template <class T, size_t Rank>
  Argument(const View<T, Rank>& view, Where where = Where::current())
      : tensor(view.descriptor()), is_writable(!std::is_const_v<T>), where(where) {}
  template <class T, size_t Rank>
  Argument(const DeviceView<T, Rank>& view, Where where = Where::current())
      : tensor(view.descriptor()), is_writable(!std::is_const_v<T>), where(where) {}
  Argument(const weft_tensor& descriptor, Where where = Where::current())
      : tensor(descriptor), is_writable(true), where(where) {}
  template <ScalarValue T>
  Argument(const T& value, Where where = Where::current())
      : tensor(View(&value).descriptor()), is_scalar(true), where(where) {}

  Argument(const weft_sparse& descriptor, Where where = Where::current())
      : sparse(&descriptor), where(where) {}
  Argument(weft_sparse& descriptor, Where where = Where::current())
      : sparse(&descriptor), is_writable(true), where(where) {}
  template <class T, size_t Rank>
  Argument(const SparseView<T, Rank>& view, Where where = Where::current())
      : Argument(view.descriptor(), where) {}
  template <class T, size_t Rank>
  Argument(SparseBuffer<T, Rank>& buffer, Where where = Where::current())
      : Argument(*buffer.output(), where) {
    tensor.ndim = Rank;
    tensor.dtype = dtype_of<T>();
  }
  template <class Matrix, class T = EigenElement<Matrix>>
  Argument(const Matrix& matrix, Where where = Where::current())
      : described(std::make_shared<weft_sparse>(SparseView<T, 2>(matrix).descriptor())),
        sparse(described.get()),
        where(where) {}

  /// Of a scalar, only `data` and `dtype` are valid; of a `SparseBuffer`, `ndim` and `dtype`.
  weft_tensor tensor{};
  std::shared_ptr<const weft_sparse> described;  // For a matrix that has no descriptor of its own.
  const weft_sparse* sparse = nullptr;
  bool is_scalar = false;
  bool is_writable = false;
  Where where;
};

}  // namespace detail

/// Copies share the code, and any number of threads may call at once.
///
/// The arguments are the kernel's inputs and then its outputs. A tensor is a `Buffer`, a `View` or
/// a `weft_tensor`. A sparse input is a `SparseView`, an Eigen matrix or a `weft_sparse`, and a
/// sparse output a `SparseBuffer` or a `weft_sparse`. A scalar is any number that its declared type
/// can hold, and the last scalars with defaults may be left out. On a GPU, a tensor is a
/// `DeviceView` or a descriptor of device memory, and a call only queues its work.
class Function {
 public:
  explicit Function(std::shared_ptr<const detail::FunctionData> data) : data_(std::move(data)) {}

  template <class... Rest>
  void operator()(const detail::Argument& first, Rest&&... rest) const {
    call({first, detail::Argument(rest, first.where)...}, first.where);
  }
  void operator()(detail::Where where = detail::Where::current()) const { call({}, where); }

  /// Takes the `const` inputs and does the work that depends only on them, once. The result takes
  /// the other arguments.
  template <class... Rest>
  [[nodiscard]] Function prepare(const detail::Argument& first, Rest&&... rest) const {
    const std::initializer_list<detail::Argument> all{first,
                                                      detail::Argument(rest, first.where)...};
    return bind({all.begin(), all.size()}, first.where);
  }
  /// For tensors whose number is known only as the program runs, such as a network's weights.
  [[nodiscard]] Function prepare(const std::vector<weft_tensor>& tensors,
                                 detail::Where where = detail::Where::current()) const {
    std::vector<detail::Argument> all;
    all.reserve(tensors.size());
    for (const weft_tensor& tensor : tensors) {
      all.emplace_back(tensor, where);
    }
    return bind(all, where);
  }

  /// The same function, queueing its work on a `cudaStream_t` and not on the default stream.
  [[nodiscard]] Function on_stream(void* stream) const {
    Function result = *this;
    result.stream_ = stream;
    return result;
  }

 private:
  void call(std::initializer_list<detail::Argument> arguments, detail::Where where) const;
  Function bind(std::span<const detail::Argument> arguments, detail::Where where) const;

  std::shared_ptr<const detail::FunctionData> data_;
  void* stream_ = nullptr;
};

}  // namespace weft
// NOLINTEND(google-explicit-constructor)
