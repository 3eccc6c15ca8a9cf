#include "codegen/sparse/whole_blocks.h"

#include <map>
#include <optional>

#include "ir/index/arithmetic.h"
#include "ir/index/facts.h"
#include "ir/index/simplify.h"
#include "ir/traverse_loops.h"

namespace weft::codegen {
namespace {

using namespace ir;

/// For each short loop, a number that its index stays below. None of them is negative.
using Bounds = std::map<Symbol, int64_t>;

Expr without_short_loops(const Expr& expr, const Bounds& bounds) {
  return rewrite(expr, [&](const Expr& node) {
    if (node.op() != Op::FloorDiv && node.op() != Op::Mod) {
      return node;
    }
    const auto bound =
        node.arg(0).op() == Op::Var ? bounds.find(node.arg(0).symbol()) : bounds.end();
    if (bound == bounds.end() || as_integer(node.arg(1)).value_or(0) < bound->second) {
      return node;
    }
    return node.op() == Op::Mod ? node.arg(0) : index_constant(0);
  });
}

Expr aligned(const Expr& search, const Bounds& bounds) {
  std::vector<Expr> args = search.args();
  for (Expr& arg : args) {
    const Expr shorter = without_short_loops(arg, bounds);
    arg = shorter == arg ? arg : simplify(shorter);
  }
  return with_args(search, std::move(args));
}

void align(Block& block, Bounds& bounds) {
  for (Stmt& stmt : block) {
    for_each_expr(stmt, [&](Expr& expr) {
      if (expr->reads_memory && !bounds.empty()) {
        expr = rewrite(expr, [&](const Expr& node) {
          return node.op() == Op::Position ? aligned(node, bounds) : node;
        });
      }
    });
    const auto* loop = std::get_if<For>(&stmt.node);
    if (loop != nullptr && as_integer(loop->begin) == 0) {
      if (const std::optional<int64_t> end = Facts().constant_upper_bound(loop->end)) {
        bounds[loop->index] = *end;
      }
    }
    for_each_block(stmt, [&](Block& inner) { align(inner, bounds); });
  }
}

}  // namespace

void align_searches_with_blocks(Block& block) {
  Bounds bounds;
  align(block, bounds);
}

}  // namespace weft::codegen
