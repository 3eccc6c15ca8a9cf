// The likely shapes and entries of a program's tensors, before it has any loops.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "autosched/base/request.h"
#include "autosched/statistics/spread.h"
#include "schedule/rewrite/draft.h"

namespace weft::autosched {

/// Whether entries are few enough for a sparse format to pay.
bool is_worth_compressing(double entries, double volume);

class Survey {
 public:
  /// Keeps references to all three. The draft may gain definitions meanwhile.
  Survey(const Request& request, const Sizes& sizes, const schedule::Draft& draft);

  const ir::Program& program() const { return draft_.program(); }
  const schedule::Draft& draft() const { return draft_; }
  bool is_sparse_kernel() const { return !request_.statistics.empty(); }

  /// The indices of `definition`, and those of the reductions of its value that `part` uses.
  Space space_of(const ir::Definition& definition, const ir::Expr& part);
  /// It sees a temporary as sparse if that is likely to be stored so, or to be inlined.
  SpreadEstimator estimator_in(Space& space);

 private:
  const std::vector<double>& shape_of(const ir::Symbol& symbol);
  std::vector<double> implied_shape(const ir::Definition& definition);
  const SparseTensor* find(const ir::Symbol& tensor);
  std::optional<SparseTensor> estimate(const ir::Symbol& symbol);

  const Request& request_;
  const Sizes& sizes_;
  const schedule::Draft& draft_;
  std::map<ir::Symbol, std::vector<double>> shapes_;
  std::map<ir::Symbol, std::optional<SparseTensor>> sparse_;
};

}  // namespace weft::autosched
