#include "runtime/io/array.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <new>
#include <optional>
#include <type_traits>
#include <utility>

#include "runtime/abi.h"
#include "runtime/io/huge_pages.h"

namespace weft::io {
namespace {

/// Calls `visit` with a value of the C++ type that `dtype` stands for.
template <class Visitor>
void with_element_type(weft_dtype dtype, const Visitor& visit) {
  const auto try_each = [&](auto... zeros) {
    return ((dtype == dtype_of<decltype(zeros)>() && (visit(zeros), true)) || ...);
  };
  try_each(bool{}, int8_t{}, int16_t{}, int32_t{}, int64_t{}, uint8_t{}, uint16_t{}, uint32_t{},
           uint64_t{}, Float16{}, BFloat16{}, float{}, double{});
}

template <class T>
Number load(const Array& array, int64_t position) {
  if constexpr (std::is_same_v<T, bool>) {
    return uint64_t{array.elements<uint8_t>()[position] != 0};
  } else if constexpr (std::is_class_v<T>) {
    return double{static_cast<float>(array.elements<T>()[position])};
  } else if constexpr (std::is_floating_point_v<T>) {
    return double{array.elements<T>()[position]};
  } else if constexpr (std::is_signed_v<T>) {
    return int64_t{array.elements<T>()[position]};
  } else {
    return uint64_t{array.elements<T>()[position]};
  }
}

using Loader = Number (*)(const Array&, int64_t);

Loader loader_for(weft_dtype dtype) {
  Loader loader = nullptr;
  with_element_type(dtype, [&]<class T>(T) { loader = load<T>; });
  return loader;
}

/// Whether `number` is a whole number in [-2^digits, 2^digits), or [0, 2^digits) if not signed.
bool is_whole_within(const Number& number, int digits, bool is_signed) {
  if (const auto* real = std::get_if<double>(&number)) {
    const double limit = std::ldexp(1.0, digits);
    return *real == std::trunc(*real) && *real < limit && *real >= (is_signed ? -limit : 0.0);
  }
  const auto* integer = std::get_if<int64_t>(&number);
  const bool is_negative = integer != nullptr && *integer < 0;
  const uint64_t bits = integer != nullptr ? *integer : std::get<uint64_t>(number);
  return (is_signed || !is_negative) &&
         (digits == 64 || (is_negative ? ~bits : bits) >> digits == 0);
}

/// A double that rounds to a short float as `value` itself would: the bits of a large integer that
/// a double cannot hold are kept as one sticky bit.
template <class T>
double without_double_rounding(T value) {
  if constexpr (std::is_integral_v<T>) {
    constexpr T low_bits = 0x7ff;
    if (std::abs(static_cast<double>(value)) >= 0x1p53 && (value & low_bits) != 0) {
      return static_cast<double>((value & ~low_bits) | (low_bits + 1));
    }
  }
  return static_cast<double>(value);
}

template <class T>
std::optional<T> represent(const Number& number) {
  if constexpr (std::is_integral_v<T>) {
    if (!is_whole_within(number, std::numeric_limits<T>::digits, std::is_signed_v<T>)) {
      return std::nullopt;
    }
  }
  const auto narrow = [](auto value) {
    if constexpr (std::is_class_v<T>) {
      return T(without_double_rounding(value));
    } else {
      return static_cast<T>(value);
    }
  };
  return std::visit(narrow, number);
}

[[noreturn]] void refuse_value(const Array& array, int64_t position, weft_dtype dtype) {
  const std::string value =
      std::visit([](auto number) { return fmt::format("{}", number); }, array.at(position));
  std::vector<int64_t> indices(array.shape().size());
  for (size_t dimension = indices.size(); dimension > 0; --dimension) {
    indices[dimension - 1] = position % array.shape()[dimension - 1];
    position /= array.shape()[dimension - 1];
  }
  throw Error(fmt::format("{} cannot hold the value {}{}", runtime::name_of(dtype), value,
                          indices.empty() ? "" : " at " + bracketed(indices)));
}

}  // namespace

std::optional<int64_t> byte_count(weft_dtype dtype, std::span<const int64_t> shape) {
  if (std::ranges::count(shape, 0) > 0) {
    return 0;
  }
  int64_t bytes = dtype.bits / 8;
  for (const int64_t extent : shape) {
    if (__builtin_mul_overflow(bytes, extent, &bytes) || bytes > runtime::max_bytes) {
      return std::nullopt;
    }
  }
  return bytes;
}

Array::Array(weft_dtype dtype, std::vector<int64_t> shape)
    : dtype_(dtype), shape_(std::move(shape)) {
  if (runtime::name_of(dtype) == nullptr) {
    throw Error("an array cannot have this element type");
  }
  if (std::ranges::any_of(shape_, [](int64_t extent) { return extent < 0; })) {
    throw Error(fmt::format("the shape {} has a negative extent", bracketed(shape_)),
                WEFT_BAD_SHAPE);
  }
  const auto too_large = [&] {
    return Error(fmt::format("there is not enough memory for a tensor of type {}{}",
                             runtime::name_of(dtype), bracketed(shape_)),
                 WEFT_OUT_OF_MEMORY);
  };
  const std::optional<int64_t> bytes = byte_count(dtype, shape_);
  if (!bytes) {
    throw too_large();
  }
  size_ = *bytes / (dtype.bits / 8);
  try {
    const size_t lines = (*bytes + sizeof(Line) - 1) / sizeof(Line);
    reserve_in_huge_pages(lines_, lines);
    lines_.resize(lines);
  } catch (const std::bad_alloc&) {
    throw too_large();
  }
}

Number Array::at(int64_t position) const {
  return loader_for(dtype_)(*this, position);
}

weft_tensor Array::descriptor() const {
  return {.data = const_cast<std::byte*>(data()),
          .device = {WEFT_CPU, 0},
          .ndim = static_cast<int32_t>(shape_.size()),
          .dtype = dtype_,
          .shape = shape_.data()};
}

Array convert(Array array, weft_dtype dtype) {
  if (array.dtype() == dtype) {
    return array;
  }
  Array result(dtype, array.shape());
  const Loader load_element = loader_for(array.dtype());
  with_element_type(dtype, [&]<class T>(T) {
    for (int64_t position = 0; position < array.size(); ++position) {
      const std::optional<T> value = represent<T>(load_element(array, position));
      if (!value) {
        refuse_value(array, position, dtype);
      }
      result.elements<T>()[position] = *value;
    }
  });
  return result;
}

uint64_t bits_of(const Number& number, weft_dtype dtype) {
  const auto as_array = []<class T>(T value) {
    Array array(dtype_of<T>(), {});
    array.elements<T>()[0] = value;
    return array;
  };
  const Array element = convert(std::visit(as_array, number), dtype);
  uint64_t bits = 0;
  std::memcpy(&bits, element.data(), element.bytes());
  return bits;
}

Array first_elements(Array array, int64_t count) {
  if (array.size() == count) {
    array.reshape({count});
    return array;
  }
  Array part(array.dtype(), {count});
  std::copy_n(array.data(), part.bytes(), part.data());
  return part;
}

std::string bracketed(std::span<const int64_t> numbers) {
  std::string text;
  for (const int64_t number : numbers) {
    text += (text.empty() ? "" : ", ") + std::to_string(number);
  }
  return fmt::format("[{}]", text);
}

}  // namespace weft::io
