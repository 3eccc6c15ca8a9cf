// Scalar and vector types.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weft::ir {

enum class Scalar : uint8_t {
  Bool,  // One byte in memory; any non-zero byte reads as true.
  I8,
  I16,
  I32,
  I64,
  U8,
  U16,
  U32,
  U64,
  F16,
  BF16,
  F32,
  F64,
  // The rest never appear in a checked program.
  Index,   // Held as an I64, but known not to wrap, so the laws of the integers apply.
  Handle,  // A pointer.
};

struct Type {
  Scalar scalar = Scalar::Bool;
  int lanes = 1;

  constexpr Type() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): a scalar is a type.
  constexpr Type(Scalar scalar, int lanes = 1) : scalar(scalar), lanes(lanes) {}

  bool operator==(const Type&) const = default;

  bool is_bool() const { return scalar == Scalar::Bool; }
  bool is_index() const { return scalar == Scalar::Index; }
  bool is_signed() const { return (scalar >= Scalar::I8 && scalar <= Scalar::I64) || is_index(); }
  bool is_unsigned() const { return scalar >= Scalar::U8 && scalar <= Scalar::U64; }
  bool is_integer() const { return is_signed() || is_unsigned(); }
  bool is_float() const { return scalar >= Scalar::F16 && scalar <= Scalar::F64; }
  bool is_vector() const { return lanes > 1; }

  /// The size of one lane in memory.
  int bytes() const;
  int bits() const { return 8 * bytes(); }

  Type element() const { return {scalar}; }
  Type with_lanes(int count) const { return {scalar, count}; }
};

/// `f32`, or `f32x8` for a vector.
std::string to_string(Type type);

/// The scalar type that the language spells `name`.
std::optional<Scalar> scalar_named(std::string_view name);

}  // namespace weft::ir
