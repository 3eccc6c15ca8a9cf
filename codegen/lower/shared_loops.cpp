#include "codegen/lower/shared_loops.h"

#include <algorithm>
#include <span>
#include <utility>

#include "ir/index/arithmetic.h"
#include "ir/traverse_loops.h"

namespace weft::codegen {
namespace {

using namespace ir;

bool holds_loop(const Stmt& stmt, const Symbol& index) {
  if (const auto* loop = std::get_if<For>(&stmt.node)) {
    return loop->index == index;
  }
  const auto* branch = std::get_if<Branch>(&stmt.node);
  return branch != nullptr && std::ranges::any_of(branch->then_body, [&](const Stmt& inner) {
           return holds_loop(inner, index);
         });
}

/// Makes a statement do nothing unless `active`. A declaration has to stay in scope.
void add_if_active(Stmt stmt, const Expr& active, Block& block) {
  if (!declared_symbol(stmt)) {
    append(block, guarded(active, {std::move(stmt)}));
    return;
  }
  const bool is_buffer = std::holds_alternative<Allocate>(stmt.node);
  for_each_expr(stmt, [&](Expr& expr) {
    if (expr->reads_memory || (is_buffer && expr.op() != Op::Constant)) {
      expr = make(Op::If, {active, expr, constant(expr.type(), 0)});
    }
  });
  block.push_back(std::move(stmt));
}

/// A block taken apart at one of its loops.
struct Parts {
  Block before;
  For loop;
  Block after;
  Expr active;  // Whether the loop is reached.
};

void take_apart(Block block, const Symbol& index, const Expr& active, Parts& parts) {
  bool passed = false;
  for (Stmt& stmt : block) {
    if (passed || !holds_loop(stmt, index)) {
      add_if_active(std::move(stmt), active, passed ? parts.after : parts.before);
      continue;
    }
    passed = true;
    if (auto* branch = std::get_if<Branch>(&stmt.node)) {
      take_apart(std::move(branch->then_body), index, both(active, branch->condition), parts);
    } else {
      parts.loop = std::move(std::get<For>(stmt.node));
      parts.active = active;
    }
  }
}

struct Side {
  Block block;
  std::span<const Symbol> loops;
  Expr active;
};

Block merge(Side a, Side b) {
  if (a.loops.empty()) {
    Block block = guarded(a.active, std::move(a.block));
    append(block, guarded(b.active, std::move(b.block)));
    return block;
  }
  Parts first;
  Parts second;
  take_apart(std::move(a.block), a.loops.front(), a.active, first);
  take_apart(std::move(b.block), b.loops.front(), b.active, second);
  const Expr index = var(first.loop.index);
  const auto inner = [&](Parts& parts, const Side& side) {
    const Interval range{parts.loop.begin, parts.loop.end};
    return Side{std::move(parts.loop.body), side.loops.subspan(1),
                both(parts.active, both(less_equal(range.begin, index), less(index, range.end)))};
  };
  second.loop.body.insert(second.loop.body.begin(), {Let{second.loop.index, index}});

  For shared{first.loop.index, minimum(first.loop.begin, second.loop.begin),
             maximum(first.loop.end, second.loop.end), first.loop.kind};
  shared.limit = std::max(first.loop.limit, second.loop.limit);
  shared.gpu = first.loop.gpu;
  shared.body = merge(inner(first, a), inner(second, b));
  Block block = std::move(first.before);
  append(block, std::move(second.before));
  block.push_back({std::move(shared)});
  append(block, std::move(first.after));
  append(block, std::move(second.after));
  return block;
}

}  // namespace

void share_loops(Nest& leader, Nest follower, size_t depth) {
  leader.block =
      merge({std::move(leader.block), std::span(leader.loops).first(depth), boolean(true)},
            {std::move(follower.block), std::span(follower.loops).first(depth), boolean(true)});
}

}  // namespace weft::codegen
