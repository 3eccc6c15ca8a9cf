// Finds the sums that a definition weights by `exp(x - max x)`, however they are spread over
// temporaries.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "schedule/stage.h"

namespace weft::schedule {

struct WeightedSum {
  std::string holder;  // The tensor in whose definition the sum is written.
  ir::Expr term;       // A multiple of the weight.
  ir::Symbol result;
};

/// A definition, restated over one maximum and the sums that depend on it. The expressions are over
/// the definition's indices, and name the symbols below by a Read.
struct SoftmaxSums {
  ir::Binder key;      // What the maximum and all the sums run over.
  ir::Expr score;      // `x`, over `key`. For `exp((x - max x) * t)` it is `x * t`.
  ir::Symbol maximum;  // `max x`
  ir::Symbol weight;   // `exp(x - max x)`, in the terms.
  std::vector<WeightedSum> sums;
  ir::Expr value;                 // Over the maximum and the results of the sums.
  std::set<ir::Symbol> unfolded;  // The temporaries whose definitions went into all this.
};

/// The sums and the maximum must have one index, with the same range. A factor that does not vary
/// along it but depends on these sums, such as `1 / total`, moves out of its sum. A term may be
/// `if c then ... else 0` where the maximum is that of `if c then x else -inf`. Of several
/// softmaxes, this gives the first. The stages own no reductions yet, and are not in index form.
std::optional<SoftmaxSums> find_softmax_sums(const Pipeline& pipeline, const Stage& stage);

}  // namespace weft::schedule
