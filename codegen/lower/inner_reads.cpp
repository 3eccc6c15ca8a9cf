#include "codegen/lower/inner_reads.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "ir/traverse.h"

namespace weft::codegen {

using namespace ir;

std::vector<Expr> reads_of(const NestContext& context, const Symbol& tensor, const Expr& body,
                           const Location& cause) {
  std::vector<Expr> reads;
  std::set<Symbol> inner_indices;
  walk(body, [&](const Expr& node) {
    if (node.op() == Op::Reduce) {
      for (const Binder& binder : as_reduction(node).binders) {
        inner_indices.insert(binder.index);
      }
    }
    if (node.op() == Op::Access && node.symbol() == tensor && !contains(node, Op::Read) &&
        std::ranges::count(reads, node) == 0) {
      reads.push_back(node);
    }
    return node->reads_memory;
  });
  std::erase_if(reads, [&](const Expr& read) {
    return std::ranges::any_of(inner_indices, [&](const Symbol& i) { return uses(read, i); });
  });
  if (reads.empty()) {
    throw Error(cause,
                fmt::format("the innermost loop of {} does not read `{}`", describe(context.stage),
                            tensor.name()),
                "name a stored tensor that it reads; a reduction that is not among its loops is "
                "the stage `reduction(n)`");
  }
  return reads;
}

std::vector<size_t> levels_inside(const LoopSpace& space, int site, const Expr& expr) {
  const std::set<size_t> used = space.levels_of(expr);
  return {used.lower_bound(static_cast<size_t>(site + 1)), used.end()};
}

}  // namespace weft::codegen
