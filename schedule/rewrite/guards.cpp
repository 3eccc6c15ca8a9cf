#include "schedule/rewrite/guards.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ir/index/arithmetic.h"
#include "ir/traverse.h"
#include "schedule/reads.h"
#include "schedule/sparsity.h"

namespace weft::schedule {
namespace {

using namespace ir;

/// How far `is_finite` follows definitions.
constexpr int most_looked_at = 200;

bool depends_on_indices(const Draft& draft, const Binder& binder) {
  const Program& program = draft.program();
  const auto is_index = [&](const Symbol& variable) {
    return !program.tensors.contains(variable) &&
           std::ranges::count(program.sizes, variable, &SizeBinding::size) == 0;
  };
  return is_from_data(binder) || std::ranges::any_of(free_variables(binder.begin), is_index) ||
         std::ranges::any_of(free_variables(binder.end), is_index);
}

bool reads_sparse_input(const Draft& draft, const Expr& expr) {
  return std::ranges::any_of(tensors_read({.value = expr}), [&](const Symbol& symbol) {
    const Tensor& tensor = draft.program().tensor(symbol);
    return tensor.role == Role::Input && tensor.format;
  });
}

const Partial* gated(const Draft& draft, const Factor& factor) {
  const auto found = draft.partials.find(factor.value.symbol());
  const bool is_gated = factor.value.op() == Op::Access && !factor.is_condition &&
                        found != draft.partials.end() && found->second.is_gated;
  return is_gated ? &found->second : nullptr;
}

/// Whether it is made of integers and finite constants, as a count is.
bool is_finite(const Draft& draft, const Expr& expr, int& budget) {
  const auto finite = [&](const Expr& part) { return is_finite(draft, part, budget); };
  if (!expr.type().is_float() || --budget < 0) {
    return budget >= 0;
  }
  switch (expr.op()) {
    case Op::Constant:
      return std::isfinite(expr->real);
    case Op::Cast:
      return expr.type().bytes() > 2 && !expr.arg(0).type().is_float();
    case Op::Access:
      return draft.program().tensor(expr.symbol()).role == Role::Function &&
             finite(draft.find(expr.symbol())->value);
    case Op::Reduce:
      return as_reduction(expr).reducer == Reducer::Sum && finite(expr.args().back());
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Neg:
    case Op::If:
    case Op::Select:
      return std::ranges::all_of(expr.args(), finite);
    default:
      return false;
  }
}

/// The factors that are partial results whose zero the other factors could spoil.
std::vector<Factor> exposed(const Draft& draft, const Contraction& contraction) {
  std::vector<Factor> found;
  for (const Factor& factor : contraction.factors) {
    const auto is_harmless = [&](const Factor& other) {
      int budget = most_looked_at;
      return other.value == factor.value || is_finite(draft, other.value, budget);
    };
    if (gated(draft, factor) != nullptr && !std::ranges::all_of(contraction.factors, is_harmless) &&
        std::ranges::count(found, factor.value, &Factor::value) == 0) {
      found.push_back(factor);
    }
  }
  return found;
}

Expr guarded_product(Contraction product, const std::vector<Factor>& partials) {
  const std::vector<Binder> binders = std::exchange(product.binders, {});
  std::vector<Factor> conditions = product.factors;
  std::erase_if(conditions, [](const Factor& factor) { return !factor.is_condition; });
  std::erase_if(product.factors, [](const Factor& factor) { return factor.is_condition; });
  Expr term = to_expr(product);
  for (const Factor& partial : partials) {
    const Expr& zero = product.algebra.zero;
    term = unless(make(Op::Equal, {partial.value, zero}), zero, term);
  }
  conditions.push_back({term});
  return to_expr({product.algebra, binders, conditions, product.location});
}

/// A test in each term would slow a dense product of matrices. If no index of the reduction decides
/// whether `partial` has terms, this gives a bool that says whether any of its elements there does.
Expr any_nonzero(Draft& draft, const Symbol& reader, const Contraction& contraction,
                 const Factor& partial) {
  const Expr& read = partial.value;
  const auto is_dense = [&](const Factor& factor) {
    return !factor.is_condition && !reads_sparse_input(draft, factor.value) &&
           (factor.value == read || gated(draft, factor) == nullptr);
  };
  const std::vector<Symbol> free = free_indices(*draft.find(reader), to_expr(contraction));
  const bool is_reused = std::ranges::any_of(free, [&](const Symbol& i) { return !uses(read, i); });
  if (!is_reused || contraction.algebra.times != Op::Mul ||
      !std::ranges::all_of(contraction.factors, is_dense)) {
    return {};
  }
  Reduction any{Reducer::Any, {}, make(Op::NotEqual, {read, contraction.algebra.zero})};
  for (const Binder& binder : contraction.binders) {
    const auto moves = [&](size_t d) { return uses(read.arg(d), binder.index); };
    if (depends_on_indices(draft, binder) ||
        std::ranges::any_of(gated(draft, partial)->gates, moves)) {
      return {};
    }
    if (uses(read, binder.index)) {
      any.binders.push_back(binder);
    }
  }
  if (any.binders.empty()) {
    return any.body;
  }
  const Expr value = reduce(any, contraction.location);
  return draft.define(fresh_name(read.symbol().name() + "_any", draft.taken_names()),
                      free_indices(*draft.find(reader), value), value, reader);
}

Expr guarded_reduction(Draft& draft, const Symbol& reader, const Expr& reduction) {
  const Contraction contraction = contraction_of(reduction);
  const std::vector<Factor> partials = exposed(draft, contraction);
  if (partials.empty()) {
    return reduction;
  }
  const Expr any = any_nonzero(draft, reader, contraction, partials.front());
  return any ? unless(make(Op::Not, {any}), contraction.algebra.zero, reduction)
             : guarded_product(contraction, partials);
}

}  // namespace

void find_gates(const Draft& draft, const Contraction& contraction, std::span<const Symbol> indices,
                Partial& partial) {
  std::vector<Expr> deciding;
  for (const Binder& binder : contraction.binders) {
    if (depends_on_indices(draft, binder)) {
      deciding.insert(deciding.end(), {binder.begin, binder.end});
    }
  }
  // Only those operators make NaN of a zero, and so have a rule for absent entries.
  const bool can_spoil =
      contraction.algebra.times == Op::Mul || contraction.algebra.times == Op::Add;
  for (const Factor& factor : contraction.factors) {
    if (factor.is_condition || (can_spoil && reads_sparse_input(draft, factor.value))) {
      deciding.push_back(factor.value);
    } else if (const Partial* inner = gated(draft, factor)) {
      deciding.push_back(boolean(true));
      for (const size_t d : inner->gates) {
        deciding.push_back(factor.value.arg(d));
      }
    }
  }
  partial.is_gated = !deciding.empty() && contraction.algebra.zero.type().is_float();
  for (size_t d = 0; d < indices.size(); ++d) {
    if (std::ranges::any_of(deciding, [&](const Expr& expr) { return uses(expr, indices[d]); })) {
      partial.gates.insert(d);
    }
  }
}

Expr remainder_of(const Draft& draft, const Contraction& rest, const Contraction& moved,
                  bool is_gated) {
  Expr is_empty = boolean(false);
  for (const Binder& binder : moved.binders) {
    const auto begin = as_integer(substitute(binder.begin, draft.program().fixed));
    const auto end = as_integer(substitute(binder.end, draft.program().fixed));
    if (!depends_on_indices(draft, binder) && !(begin && end && *begin < *end)) {
      is_empty = either(is_empty, make(Op::LessEqual, {binder.end, binder.begin}));
    }
  }
  if (!rest.binders.empty()) {
    // The guard of a partial result that may have no terms covers an empty range too.
    const bool is_safe =
        as_integer(is_empty) == 0 || !rest.algebra.zero.type().is_float() || is_gated;
    return is_safe ? to_expr(rest) : unless(is_empty, rest.algebra.zero, to_expr(rest));
  }
  // Even if it is never true, the test keeps the reads that have left the reduction from counting
  // as certain, which would bound the stage's domain.
  return unless(is_empty, rest.algebra.zero, guarded_product(rest, exposed(draft, rest)));
}

void guard_reductions(Draft& draft) {
  const auto reads_partial = [&](const Expr& expr) {
    return std::ranges::any_of(tensors_read({.value = expr}),
                               [&](const Symbol& read) { return draft.partials.contains(read); });
  };
  for (const Statement& statement : std::vector(draft.program().statements)) {
    const auto* definition = std::get_if<Definition>(&statement.node);
    if (definition == nullptr || !reads_partial(definition->value)) {
      continue;
    }
    const Expr guarded = rewrite(definition->value, [&](const Expr& node) {
      return node.op() == Op::Reduce && obstacle_to_regrouping(node).empty()
                 ? guarded_reduction(draft, definition->tensor, node)
                 : node;
    });
    draft.replace(definition->tensor, definition->value, guarded);
  }
}

}  // namespace weft::schedule
