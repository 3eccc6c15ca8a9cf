// Calls from generated code to the sparse runtime, with their failures passed on.
#pragma once

#include <string>
#include <vector>

#include "ir/loop.h"

namespace weft::codegen {

/// The address of a buffer, or the value of a Handle variable.
ir::Expr address_of(const ir::Symbol& symbol);

/// Binds `name` to what a function gives, and returns from the kernel if that is null.
void bind_or_fail(const ir::Symbol& name, const std::string& function, std::vector<ir::Expr> args,
                  ir::Block& block);

/// Calls a function that gives a status, and returns that from the kernel unless it is 0.
void call_or_fail(const std::string& function, std::vector<ir::Expr> args, ir::Block& block);
void call_or_fail(const ir::Expr& call, ir::Block& block);

/// Sets `integer` in a Call that is seldom reached, so that loops keep their values in registers.
ir::Expr rare(const ir::Expr& call);

/// The subscript of a field, in a struct of pointers and 64-bit numbers.
ir::Expr field_at(size_t offset);

/// Puts Index values in an array on the stack, and gives its address.
ir::Expr index_array(const std::string& name, const std::vector<ir::Expr>& values,
                     ir::Block& block);

/// The first position of [begin, end) at which the ascending `array` has at least `wanted`.
/// Galloping is the faster if that is near `begin`.
ir::Expr search(const ir::Symbol& array, const ir::Expr& begin, const ir::Expr& end,
                const ir::Expr& wanted, bool gallop = false);

/// An element of an array of starts or coordinates, as an Index.
ir::Expr load_index(const ir::Symbol& array, const ir::Expr& position);

/// The product of some extents as an I64, or -1 if it does not fit.
ir::Expr size_of(const std::vector<ir::Expr>& extents);

/// The unsigned type of the same width, and a value in the low bytes of a U64.
ir::Scalar unsigned_like(ir::Type type);
ir::Expr bits_of(const ir::Expr& value);

ir::Expr int32(int64_t value);

}  // namespace weft::codegen
