#include "schedule/rewrite/pattern.h"

#include <algorithm>
#include <utility>

#include "ir/traverse.h"

namespace weft::schedule {
namespace {

using namespace ir;

/// No checked program has a constant of this type.
Expr label(uint64_t number) {
  return constant(Scalar::Index, static_cast<int64_t>(number));
}

/// Labels each index by the places where it is used, and by the labels of its neighbours there.
Substitution refined(const Substitution& labels, const std::vector<Factor>& factors) {
  Substitution next;
  Substitution marked = labels;
  for (const auto& [index, old] : labels) {
    uint64_t sum = old->hash;
    marked[index] = label(0);
    for (const Factor& factor : factors) {
      sum += uses(factor.value, index) ? substitute(factor.value, marked)->hash : 0;
    }
    marked[index] = old;
    next[index] = label(sum);
  }
  return next;
}

}  // namespace

Pattern pattern_of(const Contraction& contraction, std::span<const Symbol> free) {
  Substitution labels;
  for (const Symbol& index : free) {
    labels[index] = label(1);
  }
  for (const Expr& reduction : reductions_in(to_expr(contraction))) {
    for (const Binder& binder : as_reduction(reduction).binders) {
      labels[binder.index] = label(2);
    }
  }
  labels = refined(refined(labels, contraction.factors), contraction.factors);

  std::vector<std::pair<uint64_t, Factor>> sorted;
  for (const Factor& factor : contraction.factors) {
    sorted.emplace_back(substitute(factor.value, labels)->hash, factor);
  }
  std::ranges::stable_sort(sorted, {}, &std::pair<uint64_t, Factor>::first);

  Pattern pattern;
  Substitution numbers;
  const auto number = [&](const Expr& node) {
    if (node.op() == Op::Var && labels.contains(node.symbol()) &&
        numbers.emplace(node.symbol(), label(numbers.size())).second &&
        std::ranges::count(free, node.symbol()) > 0) {
      pattern.indices.push_back(node.symbol());
    }
    return true;
  };
  Contraction ordered{contraction.algebra, contraction.binders};
  for (const auto& [hash, factor] : sorted) {
    walk(factor.value, number);
    ordered.factors.push_back(factor);
  }
  walk(to_expr(ordered), number);
  std::ranges::sort(ordered.binders, {},
                    [&](const Binder& binder) { return numbers.at(binder.index)->integer; });
  pattern.form = substitute(to_expr(ordered), numbers);
  return pattern;
}

}  // namespace weft::schedule
