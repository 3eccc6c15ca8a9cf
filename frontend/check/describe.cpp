#include "frontend/check/describe.h"

#include "ir/print.h"
#include "ir/traverse.h"

namespace weft::frontend {
namespace {

constexpr uint32_t longest_shown = 32;  // Nodes.

/// The user wrote neither the widening of subscripts nor the versions of tensors.
ir::Expr as_written(const ir::Expr& node) {
  if (node.op() == ir::Op::Cast && node.type() == ir::Scalar::I64 &&
      node.arg(0).type().is_integer()) {
    return node.arg(0);
  }
  return node.op() == ir::Op::Access ? ir::access(node.symbol(), node.args()) : node;
}

}  // namespace

std::string describe(const ir::Expr& expr) {
  if (expr->tree_size <= longest_shown) {
    return "`" + to_string(ir::rewrite(expr, as_written)) + "`";
  }
  return expr.op() == ir::Op::Access ? "`" + expr.symbol().name() + "[...]`" : "a long expression";
}

std::string counted(size_t count, const std::string& one, const std::string& many) {
  return std::to_string(count) + " " + (count == 1 ? one : many);
}

}  // namespace weft::frontend
