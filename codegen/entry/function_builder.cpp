#include "codegen/entry/function_builder.h"

#include <algorithm>
#include <utility>

namespace weft::codegen {

using ir::Expr;
using ir::Scalar;
using ir::Symbol;

namespace {

Expr index(size_t value) {
  return ir::constant(Scalar::Index, static_cast<int64_t>(value));
}

}  // namespace

Expr element(const Symbol& buffer, size_t position) {
  return ir::load(buffer, index(position));
}

Expr status_of(const std::string& function, std::vector<Expr> arguments) {
  return ir::call(Scalar::I32, function, std::move(arguments));
}

Expr int32_of(size_t count) {
  return int32(static_cast<int64_t>(count));
}

Symbol FunctionBuilder::take_buffer(const std::string& name, Scalar elements) {
  return function_.arguments.emplace_back(ir::Argument{Symbol(name, elements), true}).symbol;
}

Symbol FunctionBuilder::take_scalar(const std::string& name, Scalar type) {
  return function_.arguments.emplace_back(ir::Argument{Symbol(name, type), false}).symbol;
}

Symbol FunctionBuilder::let(const std::string& name, Scalar type, const Expr& value) {
  Symbol symbol(name, type);
  add({ir::Let{symbol, value}});
  return symbol;
}

Symbol FunctionBuilder::allocate(const std::string& name, Scalar elements, size_t count) {
  Symbol buffer(name, elements);
  add({ir::Allocate{buffer, {index(std::max<size_t>(count, 1))}}});
  return buffer;
}

void FunctionBuilder::store(const Symbol& buffer, size_t position, const Expr& value) {
  add({ir::Store{buffer, index(position), value}});
}

void FunctionBuilder::return_on_failure(const Expr& status, ir::Block cleanup) {
  const Expr result = ir::var(let("status", Scalar::I32, status));
  cleanup.push_back({ir::Return{result}});
  add({ir::Branch{ir::make(ir::Op::NotEqual, {result, int32(0)}), std::move(cleanup)}});
}

ir::Function FunctionBuilder::finish(const Expr& status) {
  add({ir::Return{status}});
  function_.exported = true;
  return std::move(function_);
}

}  // namespace weft::codegen
