#include "autosched/sparse/traversal.h"

#include <algorithm>
#include <limits>

#include "ir/index/arithmetic.h"
#include "ir/index/polynomial.h"
#include "ir/traverse.h"
#include "schedule/reads.h"

namespace weft::autosched {
namespace {

using namespace ir;
using schedule::Stage;
using schedule::StageKind;

/// A range that covers this much of the loop that steers it, as a triangle does, may go outside it.
constexpr double least_share_of_triangle = 0.25;

/// Real matrices are clustered, so far more paths close a cycle than would by chance. A plan that
/// counted on chance would take its innermost loops to be free.
constexpr double least_closing_share = 0.1;

bool holds(const Expr& expr, const Expr& part) {
  bool found = false;
  if (expr) {
    walk(expr, [&](const Expr& node) { return !(found |= node == part) && node->reads_memory; });
  }
  return found;
}

/// What has to hold at a point. The stage's `where` may also say that an element has some term, in
/// words that suit the plain order of the loops; that would count twice.
std::vector<Expr> conditions_of(const Stage& stage) {
  const Expr of_terms = stage.reduction ? stage.reduction->where : boolean(true);
  std::vector<Expr> all = conjuncts_of(of_terms);
  for (const Expr& condition : conjuncts_of(stage.where)) {
    const bool is_implied = condition.op() == Op::Stored && condition->integer > 0 &&
                            uses(of_terms, condition.arg(0).symbol());
    if (!is_implied && std::ranges::count(all, condition) == 0) {
      all.push_back(condition);
    }
  }
  return all;
}

double arithmetic_cycles(const Machine& machine, const Expr& term) {
  double cycles = 0;
  walk(term, [&](const Expr& node) {
    cycles += node.type().is_bool() ? 0 : machine.cost_of(node).cycles;
    return node.op() != Op::Access && node.op() != Op::Stored;
  });
  return cycles;
}

}  // namespace

std::vector<Expr> conjuncts_of(const Expr& condition) {
  std::vector<Expr> parts;
  walk(condition, [&](const Expr& node) {
    if (node.op() != Op::And && node.op() != Op::Constant) {
      parts.push_back(node);
    }
    return node.op() == Op::And;
  });
  return parts;
}

Traversal::Traversal(const Model& model, const Cardinalities& cardinalities, const Stage& stage)
    : stage(stage), space_(model.sizes) {
  add_axes(model);
  const std::vector<Expr> conditions = conditions_of(stage);
  add_operands(model, cardinalities, conditions);
  add_clauses(model, cardinalities, conditions);
  const Expr& term = stage.reduction ? stage.reduction->body : stage.value;
  term_cycles = arithmetic_cycles(model.machine, term);
  value_bytes = term.type().bytes();
}

void Traversal::add_axes(const Model& model) {
  const std::vector<Extent> extents =
      model.estimates.loop_extents(stage, model.estimates.region(stage));
  for (size_t a = 0; a < stage.loops.size(); ++a) {
    const schedule::Loop& loop = stage.loops[a];
    axes.push_back({loop.variable.name(), static_cast<double>(extents[a].count),
                    extents[a].unknowns == 0, loop.reduces});
    space_.add(loop.variable, axes[a].extent);
    elements |= loop.reduces ? 0 : bit(a);
  }
  const bool keeps_order = stage.strict || (stage.kind == StageKind::Update && !stage.combine);
  for (const Binder& binder : all_indices(stage)) {
    const size_t a = std::countr_zero(space_.of(binder.index));
    Axis& axis = axes[a];
    axis.steered = binder.begin ? space_.used_by(binder.begin) | space_.used_by(binder.end) : 0;
    const bool is_triangle = axis.steered != 0 && !binder.begin->reads_memory &&
                             !binder.end->reads_memory && std::has_single_bit(axis.steered) &&
                             axis.extent >= least_share_of_triangle * volume(axis.steered);
    axis.outside = is_triangle ? 0 : axis.steered;
    axis.outside |= keeps_order && axis.reduces ? (bit(a) - 1) & ~elements : 0;
  }
}

Traversal::Operand Traversal::operand_for(const Model& model, const Cardinalities& cardinalities,
                                          const Expr& access) const {
  const Stage* definition = model.estimates.definition(access.symbol());
  const bool is_copy = definition != nullptr && definition->is_conversion;
  Operand operand{access, (is_copy ? definition->value : access).symbol()};
  operand.statistics = cardinalities.of(operand.tensor);
  for (const Expr& subscript : access.args()) {
    const Indices used = operand.subscripts.emplace_back(space_.used_by(subscript));
    operand.used |= used;
    for (const Indices index : members(used)) {
      const auto parts = Polynomial(subscript).linear_in(space_.symbol(index));
      operand.plain |= parts && parts->coefficient.as_constant() == 1 ? index : 0;
    }
  }
  return operand;
}

void Traversal::add_operands(const Model& model, const Cardinalities& cardinalities,
                             const std::vector<Expr>& conditions) {
  for (const schedule::Read& read : reads_of(stage)) {
    const auto holds_it = [&](const Expr& expr) { return holds(expr, read.access); };
    const bool is_only_implied = holds_it(stage.where) && !holds_it(stage.value) &&
                                 std::ranges::none_of(conditions, holds_it);
    if (is_only_implied || std::ranges::count(operands, read.access, &Operand::access) > 0) {
      continue;
    }
    Operand& operand = operands.emplace_back(operand_for(model, cardinalities, read.access));
    const bool is_in_term = holds_it(stage.reduction ? stage.reduction->body : stage.value);
    operand.is_mask = !is_in_term && !holds_it(stage.value) && holds_it(stage.where);
    operand.is_read_by_terms = is_in_term;
    operand.is_read_at_the_end =
        stage.reduction && (holds(stage.value, read.access) || holds(stage.where, read.access));
  }
  std::vector<Expr> subscripts = stage.subscripts;
  for (size_t d = 0; stage.kind == StageKind::Definition && d < stage.indices.size(); ++d) {
    subscripts.push_back(index_var(stage.indices[d].index));
  }
  result = operand_for(model, cardinalities, access(stage.tensor, std::move(subscripts)));
}

/// Nothing if the condition may hold where no operand has an entry.
std::vector<std::vector<size_t>> Traversal::alternatives_of(const Expr& condition) const {
  std::vector<std::vector<size_t>> alternatives;
  bool is_open = false;
  walk(condition, [&](const Expr& alternative) {
    if (alternative.op() == Op::Or) {
      return true;
    }
    std::vector<size_t>& all = alternatives.emplace_back();
    walk(alternative, [&](const Expr& node) {
      if (node.op() == Op::Stored) {
        const auto operand = std::ranges::find(operands, node.arg(0), &Operand::access);
        all.insert(all.end(), operand != operands.end() ? 1 : 0, operand - operands.begin());
      }
      return node.op() == Op::And || node.op() == Op::Or;
    });
    is_open |= all.empty();
    return false;
  });
  return is_open ? std::vector<std::vector<size_t>>() : alternatives;
}

void Traversal::add_clauses(const Model& model, const Cardinalities& cardinalities,
                            const std::vector<Expr>& conditions) {
  std::map<Symbol, SparseTensor> tensors;
  SpreadEstimator estimator(model.pipeline.program, space_, [&](const Symbol& tensor) {
    const SparseTensor sparse{cardinalities.of(tensor), constant(tensor.type(), 0)};
    return &tensors.try_emplace(tensor, sparse).first->second;
  });
  const std::vector<Expr> of_elements = conjuncts_of(stage.where);
  for (const Expr& condition : conditions) {
    Clause clause{alternatives_of(condition)};
    if (!clause.alternatives.empty() && clauses.size() < std::numeric_limits<Clauses>::digits) {
      clause.join = estimator.where(condition);
      clause.is_for_elements = std::ranges::count(of_elements, condition) > 0;
      by_size_.push_back(clauses.size());
      clauses.push_back(std::move(clause));
    }
  }
  std::ranges::stable_sort(by_size_, {}, [&](size_t c) {
    return likely_points(space_, clauses[c].join, indices_of(clauses[c].join));
  });
}

Join Traversal::join_of(Clauses holding) const {
  Join join;
  for (size_t c = 0; c < clauses.size(); ++c) {
    if ((holding & bit(c)) != 0) {
      intersect(join, clauses[c].join);
    }
  }
  return join;
}

double Traversal::points(Clauses holding, Indices bound) const {
  const auto [known, is_new] = points_.try_emplace({holding, bound});
  if (is_new) {
    // A clause closes a cycle if those with fewer entries have bound all of its loops already.
    Clauses open = holding;
    Indices covered = 0;
    double share = 1;
    for (const size_t c : by_size_) {
      const Indices own = (holding & bit(c)) != 0 ? indices_of(clauses[c].join) & bound : 0;
      if (std::popcount(own) > 1 && is_subset(own, covered)) {
        open &= ~bit(c);
        share *= least_closing_share;
      }
      covered |= std::popcount(own) > 1 ? own : 0;
    }
    const Count count = autosched::points(space_, join_of(holding), bound);
    const double clustered = open == holding ? 1 : share * points(open, bound);
    known->second = std::max({count.likely, std::min(clustered, count.most), 1.0});
  }
  return known->second;
}

double Traversal::entries(Clauses holding, Indices kept) const {
  const auto [known, is_new] = entries_.try_emplace({holding, kept});
  if (is_new) {
    known->second = std::max(autosched::entries(space_, join_of(holding), kept).likely, 1.0);
  }
  return known->second;
}

}  // namespace weft::autosched
