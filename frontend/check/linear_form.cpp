#include "frontend/check/linear_form.h"

#include <algorithm>
#include <unordered_map>

namespace weft::frontend {
namespace {

using ir::Op;

constexpr uint32_t largest_expanded = 256;  // Nodes; a larger expression counts as one term.

/// A constant plus multiples of other expressions, modulo 2^64 as I64 arithmetic is.
struct LinearForm {
  uint64_t constant = 0;
  std::unordered_map<ir::Expr, uint64_t, ir::ExprHash> terms;

  void add(const ir::Expr& expr, uint64_t factor) {
    const Op op = expr->tree_size <= largest_expanded ? expr.op() : Op::Var;
    if (op == Op::Constant) {
      constant += factor * static_cast<uint64_t>(expr->integer);
    } else if (op == Op::Add || op == Op::Sub) {
      add(expr.arg(0), factor);
      add(expr.arg(1), op == Op::Add ? factor : 0 - factor);
    } else if (op == Op::Neg) {
      add(expr.arg(0), 0 - factor);
    } else if (op == Op::Mul && ir::as_integer(expr.arg(0))) {
      add(expr.arg(1), factor * static_cast<uint64_t>(expr.arg(0)->integer));
    } else if (op == Op::Mul && ir::as_integer(expr.arg(1))) {
      add(expr.arg(0), factor * static_cast<uint64_t>(expr.arg(1)->integer));
    } else if (op == Op::Mul && ir::compare(expr.arg(0), expr.arg(1)) > 0) {
      terms[ir::make(Op::Mul, {expr.arg(1), expr.arg(0)})] += factor;
    } else {
      terms[expr] += factor;
    }
  }
};

bool is(const ir::Expr& expr, int64_t value) {
  return ir::as_integer(expr) == value;
}

ir::Expr folded(Op op, const ir::Expr& a, const ir::Expr& b) {
  ir::Expr result = ir::make(op, {a, b});
  if (ir::as_integer(a) && ir::as_integer(b)) {
    return integer(constant_difference(result, integer(0)).value_or(0));
  }
  return result;
}

}  // namespace

std::optional<int64_t> constant_difference(const ir::Expr& a, const ir::Expr& b) {
  if (a == b) {
    return 0;
  }
  LinearForm form;
  form.add(a, 1);
  form.add(b, ~uint64_t{0});
  if (std::ranges::any_of(form.terms, [](const auto& term) { return term.second != 0; })) {
    return std::nullopt;
  }
  return static_cast<int64_t>(form.constant);
}

ir::Expr integer(int64_t value) {
  return ir::constant(ir::Scalar::I64, value);
}

ir::Expr plus(const ir::Expr& a, const ir::Expr& b) {
  if (is(a, 0) || is(b, 0)) {
    return is(a, 0) ? b : a;
  }
  return folded(Op::Add, a, b);
}

ir::Expr minus(const ir::Expr& a, const ir::Expr& b) {
  return is(b, 0) ? a : folded(Op::Sub, a, b);
}

ir::Expr times(const ir::Expr& a, const ir::Expr& b) {
  if (is(a, 0) || is(b, 1)) {
    return a;
  }
  if (is(b, 0) || is(a, 1)) {
    return b;
  }
  return folded(Op::Mul, a, b);
}

}  // namespace weft::frontend
