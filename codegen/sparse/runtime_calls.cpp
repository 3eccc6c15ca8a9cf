#include "codegen/sparse/runtime_calls.h"

#include <fmt/core.h>
#include <weft/status.h>

#include <utility>

#include <array>
#include <bit>
#include "ir/index/arithmetic.h"
#include "ir/let.h"
#include "ir/traverse_loops.h"

namespace weft::codegen {

using namespace ir;

Expr address_of(const Symbol& symbol) {
  return Expr({.op = Op::Var, .type = Scalar::Handle, .symbol = symbol});
}

void bind_or_fail(const Symbol& name, const std::string& function, std::vector<Expr> args,
                  Block& block) {
  block.push_back({Let{name, call(Scalar::Handle, function, std::move(args))}});
  const Expr is_null =
      make(Op::Equal, {cast(Scalar::I64, address_of(name)), constant(Scalar::I64, 0)});
  append(block, guarded(is_null, {{Return{int32(WEFT_OUT_OF_MEMORY)}}}));
}

void call_or_fail(const std::string& function, std::vector<Expr> args, Block& block) {
  call_or_fail(call(Scalar::I32, function, std::move(args)), block);
}

void call_or_fail(const Expr& call, Block& block) {
  const Expr status = named("status", call, block);
  append(block, guarded(make(Op::NotEqual, {status, int32(0)}), {{Return{status}}}));
}

Expr rare(const Expr& call) {
  ExprNode node = *call.get();
  node.integer = 1;
  return Expr(std::move(node));
}

Expr field_at(size_t offset) {
  return index_constant(static_cast<int64_t>(offset / sizeof(int64_t)));
}

Expr index_array(const std::string& name, const std::vector<Expr>& values, Block& block) {
  const Symbol array(name, Scalar::Index);
  block.push_back({Allocate{array, {index_constant(std::ssize(values))}}});
  for (size_t i = 0; i < values.size(); ++i) {
    block.push_back({Store{array, index_constant(static_cast<int64_t>(i)), values[i]}});
  }
  return address_of(array);
}

Expr search(const Symbol& array, const Expr& begin, const Expr& end, const Expr& wanted,
            bool gallop) {
  return call(Scalar::Index,
              fmt::format("weft_rt_{}{}", gallop ? "gallop" : "search", array.type().bits()),
              {address_of(array), begin, end, wanted});
}

Expr load_index(const Symbol& array, const Expr& position) {
  return cast(Scalar::Index, load(array, position));
}

Expr size_of(const std::vector<Expr>& extents) {
  Expr exact = constant(Scalar::I64, 1);
  Expr rough = constant(Scalar::F64, 1);
  for (const Expr& extent : extents) {
    exact = make(Op::Mul, {exact, cast(Scalar::I64, extent)});
    rough = make(Op::Mul, {rough, cast(Scalar::F64, extent)});
  }
  return make(Op::Select, {less(rough, constant(Scalar::F64, int64_t{1} << 62)), exact,
                           constant(Scalar::I64, -1)});
}

Scalar unsigned_like(Type type) {
  constexpr std::array widths{Scalar::U8, Scalar::U16, Scalar::U32, Scalar::U64};
  return widths[std::countr_zero(static_cast<unsigned>(type.bytes()))];
}

Expr bits_of(const Expr& value) {
  const Scalar same_width = unsigned_like(value.type());
  return cast(Scalar::U64,
              value.type().is_float() ? bitcast(same_width, value) : cast(same_width, value));
}

Expr int32(int64_t value) {
  return constant(Scalar::I32, value);
}

}  // namespace weft::codegen
