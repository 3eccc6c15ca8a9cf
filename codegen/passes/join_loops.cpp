#include "codegen/passes/join_loops.h"

#include <utility>

#include "ir/early_exit.h"
#include "ir/index/arithmetic.h"
#include "ir/index/polynomial.h"
#include "ir/index/simplify.h"
#include "ir/traverse_loops.h"

namespace weft::codegen {
namespace {

using namespace ir;

bool moves_as_one(const Expr& value, const For& outer, const For& inner) {
  const auto by_inner = Polynomial(value).linear_in(inner.index);
  const auto by_outer = by_inner ? by_inner->rest.linear_in(outer.index) : std::nullopt;
  return by_outer && !uses(by_inner->coefficient.to_expr(), outer.index) &&
         by_outer->coefficient == by_inner->coefficient * Polynomial(inner.end);
}

bool can_join(const For& outer, const For& inner) {
  const auto is_fixed = [&](const Expr& bound) {
    return !bound->reads_memory && !uses(bound, outer.index);
  };
  if (outer.kind != LoopKind::Serial || inner.kind != LoopKind::Serial ||
      as_integer(inner.begin) != 0 || !is_fixed(inner.end) || !is_fixed(outer.begin) ||
      !is_fixed(outer.end) || breaks_out(inner.body)) {
    return false;
  }
  bool is_joined = true;
  bool is_addressed = false;  // Then the joined loop's bounds are no larger than a buffer.
  const auto check = [&](const Expr& node) {
    if (!is_joined || (!uses(node, outer.index) && !uses(node, inner.index))) {
      return false;
    }
    if (node.type() == Scalar::Index) {
      is_joined = moves_as_one(node, outer, inner);
    }
    is_addressed |= node.op() == Op::Load;
    return node.type() != Scalar::Index;
  };
  for_each_stmt(inner.body, [&](const Stmt& stmt) {
    for_each_expr(stmt, [&](const Expr& expr) { walk(expr, check); });
  });
  return is_joined && is_addressed;
}

}  // namespace

Block join_contiguous_loops(Block block) {
  Block result;
  for (Stmt& stmt : block) {
    for_each_block(stmt, [](Block& inner) { inner = join_contiguous_loops(std::move(inner)); });
    const auto* outer = std::get_if<For>(&stmt.node);
    const auto* inner = outer != nullptr && outer->body.size() == 1
                            ? std::get_if<For>(&outer->body.front().node)
                            : nullptr;
    if (inner == nullptr || !can_join(*outer, *inner)) {
      result.push_back(std::move(stmt));
      continue;
    }
    const Symbol both(outer->index.name() + "_" + inner->index.name(), Scalar::Index);
    const Expr extent = simplify(maximum(inner->end, index_constant(0)));
    result.push_back(
        {For{both, outer->begin * extent, outer->end * extent, LoopKind::Serial,
             clone(inner->body, {{outer->index, index_constant(0)}, {inner->index, var(both)}})}});
  }
  return result;
}

}  // namespace weft::codegen
