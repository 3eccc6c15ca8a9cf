#include "codegen/entry/overflow.h"

#include <unordered_map>
#include <vector>

namespace weft::codegen {
namespace {

using ir::Expr;
using ir::Op;
using ir::Scalar;

Expr either(const Expr& a, const Expr& b) {
  if (a && b) {
    return ir::make(Op::BitOr, {a, b});
  }
  return a ? a : b;
}

/// Wrapping moves a result by at least 2^64, and rounding in f64 moves one that fits by far less.
Expr differs_from_real_result(const Expr& node) {
  std::vector<Expr> operands;
  for (const Expr& operand : node.args()) {
    operands.push_back(ir::cast(Scalar::F64, operand));
  }
  const Expr error =
      ir::make(Op::Sub, {ir::cast(Scalar::F64, node), ir::make(node.op(), operands)});
  return ir::make(Op::Greater,
                  {ir::make(Op::Abs, {error}), ir::real_constant(Scalar::F64, 0x1p62)});
}

Expr wraps_here(const Expr& node) {
  if (node.type() != Scalar::I64) {
    return {};
  }
  switch (node.op()) {
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Neg:
    case Op::Abs:
      return differs_from_real_result(node);
    case Op::ShiftLeft:
      return ir::make(Op::NotEqual, {ir::make(Op::ShiftRight, {node, node.arg(1)}), node.arg(0)});
    default:
      return {};
  }
}

class OverflowFinder {
 public:
  Expr visit(const Expr& node) {
    if (const auto found = known_.find(node.get()); found != known_.end()) {
      return found->second;
    }
    const Expr result = either(wraps_below(node), wraps_here(node));
    return known_[node.get()] = result;
  }

 private:
  Expr wraps_below(const Expr& node) {
    Expr result;
    for (size_t position = 0; position < node.args().size(); ++position) {
      Expr wraps = visit(node.arg(position));
      const bool is_lazy = node.op() == Op::If || node.op() == Op::And || node.op() == Op::Or;
      if (wraps && is_lazy && position > 0) {
        const bool runs_if_true = position == 1 && node.op() != Op::Or;
        const Expr runs = runs_if_true ? node.arg(0) : ir::make(Op::Not, {node.arg(0)});
        wraps = ir::make(Op::BitAnd, {runs, wraps});
      }
      result = either(result, wraps);
    }
    return result;
  }

  std::unordered_map<const ir::ExprNode*, Expr> known_;
};

}  // namespace

Expr overflows(const Expr& expr) {
  return OverflowFinder().visit(expr);
}

}  // namespace weft::codegen
