#include "frontend/check/free_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <unordered_set>

#include "ir/limits.h"

namespace weft::frontend {
namespace {

[[noreturn]] void refuse_depth(const ir::Location& location) {
  throw ir::Error(
      location,
      fmt::format("this expression is more than {} operations deep", ir::max_expression_depth),
      "give parts of it names, or write a long sum as a reduction");
}

}  // namespace

const std::vector<const syntax::Node*>& FreeNames::of(const syntax::Expr& expr,
                                                      const ir::Location& owner) {
  return summarize(expr, owner, 0).names;
}

const FreeNames::Summary& FreeNames::summarize(const syntax::Expr& expr, const ir::Location& owner,
                                               int depth) {
  if (!expr) {
    throw ir::Error(owner, "an expression is missing here");
  }
  if (const auto found = summaries_.find(expr.get()); found != summaries_.end()) {
    return found->second;
  }
  if (depth > ir::max_expression_depth) {
    refuse_depth(expr->location);
  }
  Summary summary;
  std::unordered_set<std::string_view> listed_or_bound;
  const auto include = [&](const syntax::Expr& part) {
    const Summary& inner = summarize(part, expr->location, depth + 1);
    summary.height = std::max(summary.height, inner.height + 1);
    for (const syntax::Node* name : inner.names) {
      if (listed_or_bound.insert(name->text).second) {
        summary.names.push_back(name);
      }
    }
  };
  if (expr->kind == syntax::Kind::Name) {
    summary.names.push_back(expr.get());
  }
  for (const syntax::Binder& binder : expr->binders) {
    if (binder.begin || binder.end) {
      include(binder.begin);
      include(binder.end);
    }
    listed_or_bound.insert(binder.index.text);
  }
  const bool starts_with_type = expr->kind == syntax::Kind::Call && expr->text == "bitcast";
  for (size_t i = starts_with_type ? 1 : 0; i < expr->args.size(); ++i) {
    include(expr->args[i]);
  }
  if (summary.height - 1 > ir::max_expression_depth) {
    refuse_depth(expr->location);
  }
  return summaries_.emplace(expr.get(), std::move(summary)).first->second;
}

}  // namespace weft::frontend
