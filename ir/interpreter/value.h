// One scalar of any type, as the interpreter holds it.
#pragma once

#include <cstdint>
#include <string>

#include "ir/expr.h"
#include "ir/type.h"

namespace weft::ir::interpreter {

/// A bool is 0 or 1, an integer is extended by its sign or with zeros, and a float is its own
/// encoding, so that copies and bitcasts keep every bit. The type is known from the context.
using Value = int64_t;

/// Keeps as many of the low bits as `type` has.
Value from_bits(Type type, uint64_t bits);

/// Rounds once to the nearest float, ties to even. For an integer, truncates and saturates.
Value from_real(Type type, long double real);

/// Exact for every type.
long double to_real(Type type, Value value);

/// What `Op::Cast` does.
Value convert(Type from, Type to, Value value);

Value from_constant(const Expr& constant);
Expr to_constant(Type type, Value value);

/// Element `position` of an array of `type`.
Value load(Type type, const void* array, int64_t position = 0);
void store(Type type, Value value, void* array, int64_t position = 0);

/// A literal of the language that reads back as the same value.
std::string to_string(Type type, Value value);

}  // namespace weft::ir::interpreter
