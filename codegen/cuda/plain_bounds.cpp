#include "codegen/cuda/plain_bounds.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <utility>

#include "codegen/cuda/accesses.h"
#include "ir/index/arithmetic.h"
#include "ir/index/inequality.h"
#include "ir/traverse_loops.h"

namespace weft::codegen::cuda {
namespace {

using namespace ir;

/// Multiplying by more could take an index out of the range in which it is known not to wrap.
constexpr int64_t largest_divisor = 1 << 14;

/// `sign * (dividend // divisor) + rest`
struct Quotient {
  int64_t sign = 1;
  Polynomial dividend;
  int64_t divisor = 1;
  Polynomial rest;
};

/// Nothing unless `value` has exactly one such term.
std::optional<Quotient> only_quotient(const Polynomial& value) {
  std::optional<Quotient> found;
  for (const Polynomial::Term& term : value.terms()) {
    const Expr& atom = term.atoms.front();
    if (std::ranges::count(term.atoms, Op::FloorDiv, &Expr::op) == 0) {
      continue;
    }
    const int64_t divisor = term.atoms.size() == 1 ? as_integer(atom.arg(1)).value_or(0) : 0;
    if (found || divisor < 1 || divisor > largest_divisor || std::abs(term.coefficient) != 1) {
      return std::nullopt;
    }
    found = {term.coefficient, Polynomial(atom.arg(0)), divisor, value - Polynomial(term)};
  }
  return found;
}

Expr plain_condition(const Polynomial& inequality) {
  const std::optional<Quotient> parts = only_quotient(inequality);
  if (!parts) {
    return as_condition(inequality);
  }
  const Polynomial scaled = parts->rest * parts->divisor;
  return as_condition(parts->sign > 0 ? parts->dividend + scaled
                                      : scaled + (parts->divisor - 1) - parts->dividend);
}

Expr plain(const Expr& node) {
  if (node.op() == Op::FloorDiv && node.type().is_index() && !node->reads_memory) {
    const int64_t outer = as_integer(node.arg(1)).value_or(0);
    const std::optional<Quotient> inner = only_quotient(Polynomial(node.arg(0)));
    if (inner && inner->sign > 0 && outer > 0 && outer <= largest_divisor / inner->divisor) {
      return floor_divide((inner->dividend + inner->rest * inner->divisor).to_expr(),
                          outer * inner->divisor);
    }
  }
  if ((node.op() == Op::Less || node.op() == Op::LessEqual) && is_index_comparison(node) &&
      contains(node, Op::FloorDiv)) {
    return plain_condition(Polynomial(node.arg(1)) - Polynomial(node.arg(0)) -
                           (node.op() == Op::Less ? 1 : 0));
  }
  return node;
}

bool runs_at_most_once(const For& loop, const Facts& facts) {
  const auto breaks = [](const Stmt& stmt) { return std::holds_alternative<Break>(stmt.node); };
  return (loop.kind == LoopKind::Serial || loop.kind == LoopKind::Unrolled) &&
         !loop.begin->reads_memory && !loop.end->reads_memory &&
         facts.proves_less_equal(loop.end, loop.begin + 1) &&
         std::ranges::none_of(loop.body,
                              [&](const Stmt& stmt) { return any_within(stmt, breaks); });
}

}  // namespace

Block without_single_steps(Block block, Facts& facts) {
  const Facts::Scope scope(facts);
  for (Stmt& stmt : block) {
    if (const auto* loop = std::get_if<For>(&stmt.node); loop && runs_at_most_once(*loop, facts)) {
      stmt = {Branch{
          less(loop->begin, loop->end), clone(loop->body, {{loop->index, loop->begin}}), {}}};
    }
    if (const auto* let = std::get_if<Let>(&stmt.node)) {
      facts.assume_value(let->name, let->value);
    }
    const Facts::Scope inside(facts);
    if (const auto* loop = std::get_if<For>(&stmt.node)) {
      facts.assume_range(loop->index, loop->begin, loop->end);
    }
    for_each_block(stmt,
                   [&](Block& inner) { inner = without_single_steps(std::move(inner), facts); });
  }
  return block;
}

Block with_plain_quotients(Block block) {
  for (Stmt& stmt : block) {
    for_each_expr(stmt, [](Expr& expr) { expr = rewrite(expr, plain); });
    for_each_block(stmt, [](Block& inner) { inner = with_plain_quotients(std::move(inner)); });
  }
  return block;
}

Expr is_below(const Expr& index, const Expr& end) {
  return plain(less(index, end));
}

}  // namespace weft::codegen::cuda
