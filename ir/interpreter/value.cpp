#include "ir/interpreter/value.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace weft::ir::interpreter {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64, "it must hold every integer");

/// The layout of a 16-bit float.
struct NarrowFormat {
  int fraction_bits;
  int bias;

  static constexpr Value sign = 0x8000;
  Value implicit_one() const { return Value{1} << fraction_bits; }
  Value infinity() const { return sign - implicit_one(); }
};

NarrowFormat narrow_format(Type type) {
  return type.scalar == Scalar::F16 ? NarrowFormat{10, 15} : NarrowFormat{7, 127};
}

Value encode(NarrowFormat format, long double real) {
  const Value sign = std::signbit(real) ? NarrowFormat::sign : 0;
  if (!std::isfinite(real)) {
    return sign | format.infinity() | (std::isnan(real) ? format.implicit_one() / 2 : 0);
  }
  const int exponent = std::max(std::ilogb(real), 1 - format.bias);
  const Value steps = std::llrint(std::scalbn(std::fabs(real), format.fraction_bits - exponent));
  // Adding lets a fraction that rounded up carry into the exponent.
  const Value magnitude = ((exponent + format.bias - 1) * format.implicit_one()) + steps;
  return sign | std::min(magnitude, format.infinity());
}

double decode(NarrowFormat format, Value value) {
  const Value magnitude = value & (NarrowFormat::sign - 1);
  const double sign = value == magnitude ? 1 : -1;
  if (magnitude >= format.infinity()) {
    return magnitude == format.infinity() ? sign * std::numeric_limits<double>::infinity()
                                          : std::numeric_limits<double>::quiet_NaN();
  }
  const int exponent = std::max(static_cast<int>(magnitude >> format.fraction_bits), 1);
  const Value steps = magnitude - ((exponent - 1) * format.implicit_one());
  return std::scalbn(sign * static_cast<double>(steps),
                     exponent - format.bias - format.fraction_bits);
}

Value saturate(Type type, long double real) {
  if (std::isnan(real)) {
    return 0;
  }
  const long double count = std::scalbn(1.0L, type.bits());
  if (type.is_signed()) {
    return static_cast<int64_t>(std::clamp(real, -count / 2, (count / 2) - 1));
  }
  return static_cast<Value>(static_cast<uint64_t>(std::clamp(real, 0.0L, count - 1)));
}

template <typename Element>
Value load_as(const void* array, int64_t position) {
  Element element;
  std::memcpy(&element, static_cast<const Element*>(array) + position, sizeof element);
  return element;
}

template <typename Element>
void store_as(Value value, void* array, int64_t position) {
  const auto element = static_cast<Element>(value);
  std::memcpy(static_cast<Element*>(array) + position, &element, sizeof element);
}

}  // namespace

Value from_bits(Type type, uint64_t bits) {
  if (type.is_bool()) {
    return (bits & 0xff) != 0 ? 1 : 0;
  }
  const int spare = 64 - type.bits();
  const uint64_t high = bits << spare;
  return type.is_signed() ? static_cast<Value>(high) >> spare : static_cast<Value>(high >> spare);
}

Value from_real(Type type, long double real) {
  switch (type.scalar) {
    case Scalar::Bool:
      return real != 0 ? 1 : 0;
    case Scalar::F16:
    case Scalar::BF16:
      return encode(narrow_format(type), real);
    case Scalar::F32:
      return std::bit_cast<uint32_t>(static_cast<float>(real));
    case Scalar::F64:
      return std::bit_cast<Value>(static_cast<double>(real));
    default:
      return saturate(type, real);
  }
}

long double to_real(Type type, Value value) {
  switch (type.scalar) {
    case Scalar::U64:
      return static_cast<uint64_t>(value);
    case Scalar::F16:
    case Scalar::BF16:
      return decode(narrow_format(type), value);
    case Scalar::F32:
      return std::bit_cast<float>(static_cast<uint32_t>(value));
    case Scalar::F64:
      return std::bit_cast<double>(value);
    default:
      return value;
  }
}

Value convert(Type from, Type to, Value value) {
  if (from == to) {
    return value;
  }
  if (to.is_integer() && !from.is_float()) {
    return from_bits(to, value);
  }
  return from_real(to, to_real(from, value));
}

Value from_constant(const Expr& constant) {
  return constant.type().is_float() ? from_real(constant.type(), constant->real)
                                    : constant->integer;
}

Expr to_constant(Type type, Value value) {
  return type.is_float() ? real_constant(type, static_cast<double>(to_real(type, value)))
                         : constant(type, value);
}

Value load(Type type, const void* array, int64_t position) {
  switch (type.scalar) {
    case Scalar::Bool:
      return load_as<uint8_t>(array, position) != 0 ? 1 : 0;
    case Scalar::I8:
      return load_as<int8_t>(array, position);
    case Scalar::U8:
      return load_as<uint8_t>(array, position);
    case Scalar::I16:
      return load_as<int16_t>(array, position);
    case Scalar::U16:
    case Scalar::F16:
    case Scalar::BF16:
      return load_as<uint16_t>(array, position);
    case Scalar::I32:
      return load_as<int32_t>(array, position);
    case Scalar::U32:
    case Scalar::F32:
      return load_as<uint32_t>(array, position);
    default:
      return load_as<int64_t>(array, position);
  }
}

void store(Type type, Value value, void* array, int64_t position) {
  switch (type.bytes()) {
    case 1:
      store_as<uint8_t>(value, array, position);
      break;
    case 2:
      store_as<uint16_t>(value, array, position);
      break;
    case 4:
      store_as<uint32_t>(value, array, position);
      break;
    default:
      store_as<int64_t>(value, array, position);
  }
}

std::string to_string(Type type, Value value) {
  if (type.is_bool()) {
    return value != 0 ? "true" : "false";
  }
  if (type.is_integer()) {
    return type.is_signed() ? std::to_string(value) : std::to_string(static_cast<uint64_t>(value));
  }
  const long double real = to_real(type, value);
  if (std::isnan(real)) {
    return "nan";
  }
  if (real == 0 && std::signbit(real)) {
    return "-0.0";
  }
  return type.scalar == Scalar::F64 ? fmt::format("{}", static_cast<double>(real))
                                    : fmt::format("{}", static_cast<float>(real));
}

}  // namespace weft::ir::interpreter
