#include "codegen/cuda/scalar_code.h"

#include <utility>

#include "ir/index/arithmetic.h"
#include "ir/traverse_loops.h"

namespace weft::codegen::cuda {
namespace {

using namespace ir;

Expr lane_of(const Expr& vector, int lane) {
  if (vector.op() == Op::Ramp) {
    return vector.arg(0) + vector.arg(1) * lane;
  }
  if (vector.op() == Op::Broadcast) {
    return vector.arg(0);
  }
  ExprNode node = *vector.get();
  node.type = node.type.element();
  for (Expr& arg : node.args) {
    arg = lane_of(arg, lane);
  }
  return Expr(std::move(node));
}

Expr combined(const Expr& reduction, int first, int count) {
  if (count == 1) {
    return lane_of(reduction.arg(0), first);
  }
  return make(static_cast<Op>(reduction->integer),
              {combined(reduction, first, count / 2),
               combined(reduction, first + count / 2, count - count / 2)});
}

}  // namespace

Block without_cpu_features(Block block) {
  std::erase_if(block,
                [](const Stmt& stmt) { return std::holds_alternative<Prefetch>(stmt.node); });
  for (Stmt& stmt : block) {
    if (auto* store = std::get_if<Store>(&stmt.node); store && store->combine && !store->atomic) {
      store->value = make(*store->combine, {load(store->buffer, store->index), store->value});
      store->combine.reset();
    }
    for_each_expr(stmt, [](Expr& expr) {
      expr = replace(expr, [](const Expr& node) {
        return node.op() == Op::VectorReduce ? combined(node, 0, node.arg(0).type().lanes) : Expr();
      });
    });
    for_each_block(stmt, [](Block& inner) { inner = without_cpu_features(std::move(inner)); });
  }
  return block;
}

}  // namespace weft::codegen::cuda
