// How many entries the tensors of a planned pipeline have, and how many points its loops come to.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "autosched/model/model.h"
#include "autosched/statistics/spread.h"

namespace weft::autosched {

class Cardinalities {
 public:
  /// Keeps a reference. The inputs' statistics are those of the model's request.
  explicit Cardinalities(const Model& model) : model_(model) {}

  /// An input, or the entries that a definition would have if it were stored sparsely, under its
  /// mask. All the dimensions of a dense tensor are full.
  Statistics of(const ir::Symbol& tensor) const;

  /// The same with its fill, or null for a dense tensor.
  const SparseTensor* find(const ir::Symbol& tensor) const;

  /// The values of `indices` that loops over just those come to, if they skip what `support` rules
  /// out. That is `and` and `or` over Stored, in the indices of `stage`.
  Count points(const schedule::Stage& stage, const ir::Expr& support,
               std::span<const ir::Symbol> indices) const;
  /// The values of `indices` at which `support` holds for some values of the stage's other indices.
  Count entries(const schedule::Stage& stage, const ir::Expr& support,
                std::span<const ir::Symbol> indices) const;

 private:
  std::optional<SparseTensor> estimate(const ir::Symbol& tensor) const;
  Space space_of(const schedule::Stage& stage) const;
  SpreadEstimator estimator_in(Space& space) const;

  const Model& model_;
  mutable std::map<ir::Symbol, std::optional<SparseTensor>> known_;
};

}  // namespace weft::autosched
