// Finds the stages that are worth an online softmax: attention, in whatever spelling.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "autosched/dense/freedom.h"
#include "ir/program.h"
#include "schedule/softmax_sums.h"

namespace weft::autosched {

/// A definition whose sums reuse each weight of a softmax for several values.
struct WeightedMean {
  std::string stage;
  std::vector<ir::Symbol> indices;
  schedule::SoftmaxSums softmax;
  /// Of the indices, those that the scores do not use.
  std::vector<ir::Symbol> columns;
  /// Those that only the scores use, so that they share the values.
  std::vector<ir::Symbol> queries;
  /// The temporaries that hold the scores or parts of them, each as it is read for one element.
  std::map<std::string, ir::Expr> scores;
};

/// Those whose scores and weights nothing else reads, and that `written` leaves alone.
std::vector<WeightedMean> find_weighted_means(const ir::Program& program, const Written& written);

}  // namespace weft::autosched
