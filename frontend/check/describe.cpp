#include "frontend/check/describe.h"

#include <fmt/core.h>

#include <cstdlib>
#include <utility>

#include "ir/print_syntax.h"

namespace weft::frontend {
namespace {

using ir::Op;
using syntax::Kind;

constexpr uint32_t longest_shown = 32;  // Nodes.

syntax::Node as_literal(const ir::Expr& constant) {
  if (constant.type().scalar == ir::Scalar::F64) {
    return {.kind = Kind::Real, .real = constant->real};
  }
  if (constant.type().is_float()) {
    const std::string shortest = fmt::format("{}", static_cast<float>(constant->real));
    return {.kind = Kind::Real, .real = std::strtod(shortest.c_str(), nullptr)};
  }
  const bool negative = constant.type().is_signed() && constant->integer < 0;
  const auto bits = static_cast<uint64_t>(constant->integer);
  return {.kind = constant.type().is_bool() ? Kind::Boolean : Kind::Integer,
          .magnitude = negative ? 0 - bits : bits,
          .negative = negative};
}

syntax::Expr as_written(const ir::Expr& expr) {
  const Op op = expr.op();
  if (op == Op::Constant) {
    return syntax::make(as_literal(expr));
  }
  if (op == Op::Cast && expr.arg(0).type().is_integer() && expr.type().bits() == 64) {
    return as_written(expr.arg(0));  // Mostly the checker's own widening.
  }
  syntax::Node node{.kind = Kind::Operator, .op = op};
  if (op == Op::Reduce) {
    const ir::Reduction reduction = ir::as_reduction(expr);
    node = {
        .kind = Kind::Reduce, .args = {as_written(reduction.body)}, .reducer = reduction.reducer};
    for (const ir::Binder& binder : reduction.binders) {
      node.binders.push_back({{binder.index.name()}});
    }
    return syntax::make(std::move(node));
  }
  if (op == Op::Var || op == Op::Access) {
    node = {.kind = expr.args().empty() ? Kind::Name : Kind::Access, .text = expr.symbol().name()};
  } else if (op == Op::Cast) {
    node = {.kind = Kind::Call, .text = to_string(expr.type())};
  } else if (op == Op::Bitcast) {
    const syntax::Expr type = syntax::make({.kind = Kind::Name, .text = to_string(expr.type())});
    node = {.kind = Kind::Call, .text = "bitcast", .args = {type}};
  } else if (op == Op::Min || op == Op::Max || op == Op::Abs || op >= Op::Sqrt) {
    node = {.kind = Kind::Call, .text = std::string(spelling(op))};
  }
  for (const ir::Expr& arg : expr.args()) {
    node.args.push_back(as_written(arg));
  }
  return syntax::make(std::move(node));
}

}  // namespace

std::string describe(const ir::Expr& expr) {
  if (expr->tree_size <= longest_shown) {
    return "`" + syntax::to_string(as_written(expr)) + "`";
  }
  return expr.op() == Op::Access ? "`" + expr.symbol().name() + "[...]`" : "a long expression";
}

std::string counted(size_t count, const std::string& one, const std::string& many) {
  return std::to_string(count) + " " + (count == 1 ? one : many);
}

}  // namespace weft::frontend
