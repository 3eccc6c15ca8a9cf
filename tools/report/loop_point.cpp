#include "tools/report/loop_point.h"

#include <algorithm>

#include "ir/interpreter/operations.h"
#include "ir/traverse.h"

namespace weft::tools {

using namespace ir;

void LoopPoint::enter(const For& loop, Value index, double length) {
  bind(loop.index, index, loop_at(lengths_.size()) | loops_behind(loop.begin));
  enter(length);
}

void LoopPoint::set(const Symbol& variable, const Expr& expr) {
  bind(variable, expr ? value(expr) : std::nullopt, expr ? loops_behind(expr) : 0);
}

void LoopPoint::write(const Symbol& buffer) {
  changes_with_[buffer] = loop_at(lengths_.size()) - 1;
}

LoopPoint::Value LoopPoint::value(const Expr& expr) const {
  constexpr uint32_t max_size = 4096;  // A larger one may be a small graph with a huge tree.
  if (expr.type().is_float() || expr->tree_size > max_size) {
    return std::nullopt;
  }
  switch (expr.op()) {
    case Op::Constant:
      return expr->integer;
    case Op::Var:
    case Op::Read: {
      const auto found = values_.find(expr.symbol());
      return found != values_.end() ? Value(found->second) : std::nullopt;
    }
    case Op::Cast:
      return value(expr.arg(0));
    case Op::If:
    case Op::Select: {
      const Value condition = value(expr.arg(0));
      return condition ? value(expr.arg(*condition != 0 ? 1 : 2)) : std::nullopt;
    }
    default:
      return expr.op() == Op::InRange || (expr.op() >= Op::Add && expr.op() <= Op::Or)
                 ? operate(expr)
                 : std::nullopt;
  }
}

double LoopPoint::repeats(const Expr& expr) const {
  const Loops loops = loops_behind(expr);
  double product = 1;
  for (size_t depth = 0; depth < lengths_.size(); ++depth) {
    product *= (loops & loop_at(depth)) == 0 ? lengths_[depth] : 1;
  }
  return product;
}

double LoopPoint::inner_repeats(const Expr& expr) const {
  const Loops loops = loops_behind(expr);
  double product = 1;
  for (size_t depth = lengths_.size(); depth > 0 && (loops & loop_at(depth - 1)) == 0; --depth) {
    product *= lengths_[depth - 1];
  }
  return product;
}

LoopPoint::Loops LoopPoint::loop_at(size_t depth) {
  return Loops{1} << std::min<size_t>(depth, 63);
}

LoopPoint::Loops LoopPoint::loops_behind(const Expr& expr) const {
  Loops loops = 0;
  walk(expr, [&](const Expr& node) {
    if (node.op() == Op::Read) {
      loops |= loop_at(lengths_.size()) - 1;
    } else if (const auto found = changes_with_.find(node.symbol()); found != changes_with_.end()) {
      loops |= found->second;
    }
    return true;
  });
  return loops;
}

LoopPoint::Value LoopPoint::operate(const Expr& expr) const {
  const Value a = value(expr.arg(0));
  const Value b = expr.args().size() > 1 ? value(expr.arg(1)) : 0;
  if (expr.op() == Op::And || expr.op() == Op::Or) {
    const int64_t decisive = expr.op() == Op::Or ? 1 : 0;
    return a == decisive || b == decisive ? decisive : (a ? b : a);
  }
  if (!a || !b) {
    return std::nullopt;
  }
  if (expr.op() == Op::InRange) {
    return 0 <= *a && *a < *b;
  }
  const Type type = expr.arg(0).type();
  return interpreter::apply(expr.op(), type.is_index() ? Scalar::I64 : type, *a, *b);
}

void LoopPoint::bind(const Symbol& variable, Value known, Loops loops) {
  changes_with_[variable] = loops;
  if (known) {
    values_[variable] = *known;
  } else {
    values_.erase(variable);
  }
}

}  // namespace weft::tools
