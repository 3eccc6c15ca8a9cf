#include "codegen/sparse/assembly.h"

#include <cstddef>
#include <utility>

#include "codegen/sparse/runtime_calls.h"
#include "ir/index/arithmetic.h"
#include "ir/traverse_loops.h"
#include "runtime/sparse_abi.h"

namespace weft::codegen {
namespace {

using namespace ir;

/// The variables that change when the arrays move, and their present values.
std::vector<Assign> arrays_of(const Assembly::Fiber& fiber) {
  return {{fiber.coordinates, load(fiber.pointers, field_at(offsetof(weft_rt_fiber, coordinates)))},
          {fiber.values, load(fiber.pointers, field_at(offsetof(weft_rt_fiber, values)))},
          {fiber.capacity, load(fiber.numbers, field_at(offsetof(weft_rt_fiber, capacity)))}};
}

}  // namespace

Assembly::Assembly(const Symbol& tensor, const Format& format, const Expr& fill,
                   const std::vector<Expr>& shape, size_t fiber_dimension, const Expr& arena,
                   Block& block)
    : tensor_(tensor),
      handle_(tensor.name() + "_assembly", Scalar::Handle),
      index_type_(format.index_type),
      fiber_dimension_(fiber_dimension) {
  const Expr extents = index_array(tensor.name() + "_shape", shape, block);
  bind_or_fail(
      handle_, "weft_rt_start_assembly",
      {arena, text(encoded(format)), int32(Type(index_type_).bits()), int32(tensor.type().bytes()),
       bits_of(fill), extents, int32(static_cast<int64_t>(fiber_dimension))},
      block);
}

Assembly::Fiber Assembly::open(std::vector<Expr> point, Block& block) const {
  const auto named = [&](const char* suffix, Type type) {
    return Symbol(tensor_.name() + suffix, type);
  };
  Fiber fiber{named("_fiber", Scalar::Handle),       named("_sizes", Scalar::Index),
              named("_coordinates", Scalar::Handle), named("_values", Scalar::Handle),
              named("_count", Scalar::Index),        named("_capacity", Scalar::Index)};
  point[fiber_dimension_] = index_constant(0);
  const Expr start = index_array(tensor_.name() + "_point", point, block);
  bind_or_fail(fiber.pointers, "weft_rt_open_fiber", {address_of(handle_), start}, block);
  block.push_back({Let{fiber.numbers, address_of(fiber.pointers)}});
  for (const Assign& array : arrays_of(fiber)) {
    block.push_back({Declare{array.name, array.value}});
  }
  block.push_back(
      {Declare{fiber.count, load(fiber.numbers, field_at(offsetof(weft_rt_fiber, count)))}});
  return fiber;
}

Block Assembly::append(const Fiber& fiber, const Expr& coordinate, const Expr& value) const {
  Block grow{close(fiber)};
  call_or_fail(rare(call(Scalar::I32, "weft_rt_grow_fiber", {address_of(fiber.pointers)})), grow);
  for (const Assign& array : arrays_of(fiber)) {
    grow.push_back({array});
  }
  const Expr count = read(fiber.count);
  Block block = guarded(make(Op::Equal, {count, read(fiber.capacity)}), std::move(grow));
  for (const auto& [array, element] : {std::pair(fiber.coordinates, cast(index_type_, coordinate)),
                                       std::pair(fiber.values, value)}) {
    const Symbol buffer(array.name(), element.type());
    block.push_back({Let{buffer, read(array)}});
    block.push_back({Store{buffer, count, element}});
  }
  block.push_back({Assign{fiber.count, count + 1}});
  return block;
}

Stmt Assembly::close(const Fiber& fiber) {
  return {Store{fiber.numbers, field_at(offsetof(weft_rt_fiber, count)), read(fiber.count)}};
}

Expr Assembly::finish(const Expr& output, Block& block) const {
  call_or_fail("weft_rt_finish_assembly",
               {address_of(handle_), output ? output : constant(Scalar::Handle, 0)}, block);
  const Symbol descriptor(tensor_.name() + "_tensor", Scalar::Handle);
  block.push_back(
      {Let{descriptor, call(Scalar::Handle, "weft_rt_assembled", {address_of(handle_)})}});
  return address_of(descriptor);
}

Stmt Assembly::discard() const {
  return {Evaluate{call(Scalar::I32, "weft_rt_discard_assembly", {address_of(handle_)})}};
}

Block convert(const Symbol& copy, const Expr& source, const Format& format, const Expr& arena) {
  Block block;
  bind_or_fail(copy, "weft_rt_convert",
               {arena, source, text(encoded(format)), int32(Type(format.index_type).bits())},
               block);
  return block;
}

}  // namespace weft::codegen
