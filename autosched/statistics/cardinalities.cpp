#include "autosched/statistics/cardinalities.h"

#include <utility>

#include <algorithm>
#include "autosched/statistics/likely_data.h"
#include "ir/traverse.h"

namespace weft::autosched {
namespace {

using namespace ir;
using schedule::Stage;

constexpr double most_of_mask = 0.9;

Indices set_of(const Space& space, std::span<const Symbol> indices) {
  Indices set = 0;
  for (const Symbol& index : indices) {
    set |= space.of(index);
  }
  return set;
}

/// A definition's value with its own reduction back in it.
Expr whole_value(const Stage& stage) {
  if (!stage.reduction) {
    return stage.value;
  }
  const schedule::OwnReduction& own = *stage.reduction;
  const Expr reduction = reduce({own.reducer, own.binders, own.body});
  return replace(stage.value, [&](const Expr& node) {
    return node.symbol() == own.result ? reduction : Expr();
  });
}

}  // namespace

Statistics Cardinalities::of(const Symbol& tensor) const {
  if (const SparseTensor* sparse = find(tensor)) {
    return sparse->statistics;
  }
  Space space(model_.sizes);
  std::vector<Indices> axes;
  for (const Range& range : model_.estimates.shape(tensor)) {
    axes.push_back(space.add(Symbol("", Scalar::Index), static_cast<double>(range.extent())));
  }
  return projected(space, {}, std::move(axes)).statistics;
}

Count Cardinalities::points(const Stage& stage, const Expr& support,
                            std::span<const Symbol> indices) const {
  Space space = space_of(stage);
  const Join join = support ? estimator_in(space).where(support) : Join();
  return autosched::points(space, join, set_of(space, indices));
}

Count Cardinalities::entries(const Stage& stage, const Expr& support,
                             std::span<const Symbol> indices) const {
  Space space = space_of(stage);
  const Join join = support ? estimator_in(space).where(support) : Join();
  return autosched::entries(space, join, set_of(space, indices));
}

const SparseTensor* Cardinalities::find(const Symbol& tensor) const {
  // It counts as dense while it is being estimated, which ends a recurrence.
  const auto [known, is_new] = known_.try_emplace(tensor);
  if (is_new) {
    known->second = estimate(tensor);
  }
  return known->second ? &*known->second : nullptr;
}

std::optional<SparseTensor> Cardinalities::estimate(const Symbol& tensor) const {
  const Tensor& declared = model_.pipeline.program.tensor(tensor);
  const Stage* stage = model_.estimates.definition(tensor);
  if (stage == nullptr) {
    return sparse_input(model_.request, model_.sizes, declared);
  }
  if (stage->is_conversion) {
    const SparseTensor* source = find(stage->value.symbol());
    return source != nullptr ? std::optional(*source) : std::nullopt;
  }
  Space space = space_of(*stage);
  SpreadEstimator estimator = estimator_in(space);
  Spread spread = estimator.of(whole_value(*stage));
  const Join mask = stage->where ? estimator.where(stage->where) : Join();
  intersect(spread.join, mask);
  if (!spread.is_sparse() && !declared.format) {
    return std::nullopt;
  }
  std::vector<Indices> axes;
  for (const Binder& binder : stage->indices) {
    axes.push_back(space.of(binder.index));
  }
  const Expr& fill = declared.fill ? declared.fill : spread.fill;
  const Presence presence = projected(space, spread.join, std::move(axes));
  SparseTensor sparse{presence.statistics, fill ? fill : constant(tensor.type(), 0)};
  if (!mask.empty() && !contains(stage->where, Op::Reduce) &&
      sparse.statistics.entries.likely >
          most_of_mask * likely_points(space, mask, presence.indices)) {
    sparse.mask = stage->where;
    std::ranges::transform(stage->indices, std::back_inserter(sparse.indices), &Binder::index);
  }
  return sparse;
}

Space Cardinalities::space_of(const Stage& stage) const {
  Space space(model_.sizes);
  const std::vector<Binder> binders = all_indices(stage);
  const std::vector<Extent> extents =
      model_.estimates.index_extents(stage, model_.estimates.region(stage));
  for (size_t i = 0; i < binders.size(); ++i) {
    space.add(binders[i].index, static_cast<double>(extents[i].count));
  }
  return space;
}

SpreadEstimator Cardinalities::estimator_in(Space& space) const {
  return {model_.pipeline.program, space, [this](const Symbol& tensor) { return find(tensor); }};
}

}  // namespace weft::autosched
