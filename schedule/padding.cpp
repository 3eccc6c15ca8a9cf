#include "schedule/padding.h"

#include <algorithm>

#include "ir/index/inequality.h"
#include "ir/traverse.h"
#include "schedule/reduction_stages.h"

namespace weft::schedule {
namespace {

using namespace ir;

/// In the `integer` of an If.
constexpr int64_t padding_mark = 1;
constexpr uint32_t max_term_size = 2000;

bool is_constant(const Expr& expr, const Expr& wanted) {
  return expr.op() == Op::Constant && expr->integer == wanted->integer &&
         expr->real == wanted->real;
}

class PaddingFinder {
 public:
  PaddingFinder(const Stage& stage, Op combine) : stage_(stage), combine_(combine) {
    for (const Binder& binder : stage.indices) {
      indices_.push_back(binder.index);
    }
  }

  /// `is_exact`: if `part` is the identity, so is the whole term, whatever the data.
  void visit(const Expr& part, bool is_exact) {
    if (part.op() == Op::If && is_constant(part.arg(2), identity_of(combine_, part.type()))) {
      if (!is_exact && (part->integer != padding_mark || stage_.strict)) {
        return;
      }
      if (has_window(part.arg(1))) {
        add_tests(part.arg(0));
      }
      visit(part.arg(1), is_exact);
    } else if (combine_ == Op::Add && (part.op() == Op::Mul || part.op() == Op::Cast)) {
      for (const Expr& factor : part.args()) {
        visit(factor, is_exact && (part.op() == Op::Cast || !part.type().is_float()));
      }
    }
  }

  std::vector<Expr> tests;

 private:
  bool has_window(const Expr& value) const {
    bool found = false;
    walk(value, [&](const Expr& node) {
      found |= node.op() == Op::Access && std::ranges::any_of(node.args(), [&](const Expr& part) {
                 return slides(part, indices_, stage_.reduction->binders);
               });
      return node->reads_memory;
    });
    return found;
  }

  void add_tests(const Expr& condition) {
    walk(condition, [&](const Expr& test) {
      if (is_index_comparison(test) && slides(test, indices_, stage_.reduction->binders)) {
        tests.push_back(test);
      }
      return test.op() == Op::And;
    });
  }

  const Stage& stage_;
  Op combine_;
  std::vector<Symbol> indices_;
};

}  // namespace

Expr padded_element(const Expr& inside, const Expr& element, const Expr& padding) {
  return Expr({.op = Op::If,
               .type = element.type(),
               .args = {inside, element, padding},
               .integer = padding_mark});
}

bool slides(const Expr& subscript, const std::vector<Symbol>& indices,
            const std::vector<Binder>& terms) {
  return !subscript->reads_memory &&
         std::ranges::any_of(indices, [&](const Symbol& one) { return uses(subscript, one); }) &&
         std::ranges::any_of(terms, [&](const Binder& one) { return uses(subscript, one.index); });
}

std::vector<Expr> tests_of_padding(const Stage& stage) {
  const std::optional<Op> combine = combining_op(stage);
  if (!stage.reduction || !combine || stage.reduction->touched ||
      stage.reduction->body->tree_size > max_term_size) {
    return {};
  }
  PaddingFinder finder(stage, *combine);
  finder.visit(stage.reduction->body, true);
  return finder.tests;
}

}  // namespace weft::schedule
