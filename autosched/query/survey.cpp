#include "autosched/query/survey.h"

#include <algorithm>
#include <utility>

#include "autosched/statistics/likely_data.h"
#include "ir/traverse.h"

namespace weft::autosched {
namespace {

using namespace ir;

/// A stored entry costs about as much as so many elements of a dense tensor.
constexpr double elements_per_entry = 16;
/// For an index that subscripts nothing.
constexpr double guessed_extent = 1024;

}  // namespace

bool is_worth_compressing(double entries, double volume) {
  return entries * elements_per_entry < volume;
}

Survey::Survey(const Request& request, const Sizes& sizes, const schedule::Draft& draft)
    : request_(request), sizes_(sizes), draft_(draft) {
  // In this order, a long chain of definitions is no deep recursion.
  for (const Statement& statement : program().statements) {
    if (const auto* definition = std::get_if<Definition>(&statement.node)) {
      shape_of(definition->tensor);
      find(definition->tensor);
    }
  }
}

Space Survey::space_of(const Definition& definition, const Expr& part) {
  Space space(sizes_);
  const std::vector<double>& shape = shape_of(definition.tensor);
  for (size_t d = 0; d < shape.size(); ++d) {
    space.add(definition.indices[d], shape[d]);
  }
  const std::set<Symbol> used = free_variables(part);
  for (const Expr& reduction : schedule::reductions_in(definition.value)) {
    for (const Binder& binder : as_reduction(reduction).binders) {
      if (used.contains(binder.index)) {
        space.add(binder);
      }
    }
  }
  return space;
}

SpreadEstimator Survey::estimator_in(Space& space) {
  return {program(), space, [this](const Symbol& tensor) { return find(tensor); }};
}

const std::vector<double>& Survey::shape_of(const Symbol& symbol) {
  const Tensor& tensor = program().tensor(symbol);
  const auto [known, is_new] = shapes_.try_emplace(symbol, tensor.rank, guessed_extent);
  if (is_new && tensor.padding) {
    known->second = shape_of(tensor.padding->source);
  } else if (is_new && tensor.role == Role::Function) {
    known->second = implied_shape(*draft_.find(symbol));
  } else if (is_new) {
    std::ranges::transform(tensor.shape, known->second.begin(),
                           [&](const Expr& extent) { return sizes_.likely(extent); });
  }
  return known->second;
}

/// Each index takes the extent of a dimension that it subscripts, alone if it can.
std::vector<double> Survey::implied_shape(const Definition& definition) {
  std::vector<double> shape;
  for (const Symbol& index : definition.indices) {
    double extent = guessed_extent;
    bool is_exact = false;
    walk(definition.value, [&](const Expr& node) {
      for (size_t d = 0; node.op() == Op::Access && d < node.args().size() && !is_exact; ++d) {
        if (uses(node.arg(d), index) && !node.arg(d)->reads_memory) {
          extent = shape_of(node.symbol())[d];
          is_exact = node.arg(d).op() == Op::Var;
        }
      }
      return !is_exact && node->reads_memory;
    });
    shape.push_back(extent);
  }
  return shape;
}

const SparseTensor* Survey::find(const Symbol& tensor) {
  if (!is_sparse_kernel()) {
    return nullptr;
  }
  // It counts as dense while it is being estimated, which ends a recurrence.
  const auto [known, is_new] = sparse_.try_emplace(tensor);
  if (is_new) {
    known->second = estimate(tensor);
  }
  return known->second ? &*known->second : nullptr;
}

std::optional<SparseTensor> Survey::estimate(const Symbol& symbol) {
  const Tensor& tensor = program().tensor(symbol);
  const Definition* definition = draft_.find(symbol);
  if (definition == nullptr) {
    return sparse_input(request_, sizes_, tensor);
  }
  Space space = space_of(*definition, {});
  SpreadEstimator estimator = estimator_in(space);
  const Spread& spread = estimator.of(definition->value);
  if (!spread.is_sparse() || (tensor.role == Role::Output && !tensor.format)) {
    return std::nullopt;
  }
  std::vector<Indices> axes;
  for (const Symbol& index : definition->indices) {
    axes.push_back(space.of(index));
  }
  Statistics statistics = projected(space, spread.join, std::move(axes)).statistics;
  if (!tensor.format && contains(definition->value, Op::Reduce) &&
      !is_worth_compressing(statistics.entries.likely, statistics.volume())) {
    return std::nullopt;
  }
  return SparseTensor{std::move(statistics), spread.fill};
}

}  // namespace weft::autosched
