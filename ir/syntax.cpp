#include "ir/syntax.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/limits.h"

namespace weft::syntax {

Expr make(Node node) {
  const auto cover = [&node](const Expr& child) {
    if (child) {
      node.depth = std::max(node.depth, child->depth + 1);
    }
  };
  node.depth = 0;
  std::for_each(node.args.begin(), node.args.end(), cover);
  for (const Binder& binder : node.binders) {
    cover(binder.begin);
    cover(binder.end);
  }
  if (node.depth > ir::max_expression_depth) {
    throw ir::Error(
        node.location,
        fmt::format("this expression is more than {} operators deep", ir::max_expression_depth),
        "move a part of it to a temporary, or write it as a reduction");
  }
  return std::make_shared<const Node>(std::move(node));
}

}  // namespace weft::syntax
