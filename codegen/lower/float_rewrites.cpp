#include "codegen/lower/float_rewrites.h"

#include "ir/traverse_loops.h"

namespace weft::codegen {
namespace {

using namespace ir;

bool is_wide_float(const Expr& expr) {
  return expr.type().scalar == Scalar::F32 || expr.type().scalar == Scalar::F64;
}

Expr fused(const Expr& node) {
  if ((node.op() != Op::Add && node.op() != Op::Sub) || !is_wide_float(node)) {
    return node;
  }
  const auto with_sign = [&](const Expr& term) {
    return node.op() == Op::Sub ? make(Op::Neg, {term}) : term;
  };
  const Expr& a = node.arg(0);
  const Expr& b = node.arg(1);
  if (b.op() == Op::Mul) {
    return make(Op::Fma, {with_sign(b.arg(0)), b.arg(1), a});
  }
  return a.op() == Op::Mul ? make(Op::Fma, {a.arg(0), a.arg(1), with_sign(b)}) : node;
}

}  // namespace

void fuse_multiply_adds(Block& block) {
  for (Stmt& stmt : block) {
    for_each_expr(stmt, [](Expr& expr) { expr = rewrite(expr, fused); });
    for_each_block(stmt, fuse_multiply_adds);
  }
}

Expr multiply_by_reciprocals(const Expr& value, const std::function<bool(const Expr&)>& varies) {
  return replace(value, [&](const Expr& node) {
    const Op op = node.op();
    const bool is_smooth = op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Div ||
                           op == Op::Neg || op == Op::If || op == Op::Select;
    if (!is_smooth || !is_wide_float(node)) {
      return node;
    }
    if (op != Op::Div || node.arg(1).op() == Op::Constant || varies(node.arg(1)) ||
        !varies(node.arg(0))) {
      return Expr();
    }
    return make(Op::Mul, {node.arg(0), make(Op::Div, {constant(node.type(), 1), node.arg(1)})});
  });
}

}  // namespace weft::codegen
