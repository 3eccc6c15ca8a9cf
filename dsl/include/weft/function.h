// A kernel that has been compiled in this process.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <type_traits>

#include <weft/buffer.h>
#include <weft/expr.h>
#include <weft/view.h>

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
  Argument(const weft_tensor& descriptor, Where where = Where::current())
      : tensor(descriptor), is_writable(true), where(where) {}
  template <ScalarValue T>
  Argument(const T& value, Where where = Where::current())
      : tensor(View(&value).descriptor()), is_scalar(true), where(where) {}

  weft_tensor tensor;  // Of a scalar, only `data` and `dtype` are valid.
  bool is_scalar = false;
  bool is_writable = false;
  Where where;
};

}  // namespace detail

/// Copies share the code, and any number of threads may call at once.
///
/// The arguments are the kernel's inputs and then its outputs. A tensor is a `Buffer`, a `View` or
/// a `weft_tensor`. A scalar is any number that its declared type can hold, and the last scalars
/// with defaults may be left out.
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
    return bind({first, detail::Argument(rest, first.where)...}, first.where);
  }

 private:
  void call(std::initializer_list<detail::Argument> arguments, detail::Where where) const;
  Function bind(std::initializer_list<detail::Argument> arguments, detail::Where where) const;

  std::shared_ptr<const detail::FunctionData> data_;
};

}  // namespace weft
// NOLINTEND(google-explicit-constructor)
