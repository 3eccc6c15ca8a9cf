// The first steps of a scheduler change which stages there are, so it plans again after each.
#pragma once

#include <optional>

#include "autosched/dense/completion.h"
#include "autosched/model/model.h"

namespace weft::autosched {

class Shaping {
 public:
  /// The chains of `so_far` count as written. Keeps a reference to the attempt.
  Shaping(const Attempt& attempt, const schedule::Schedule& so_far);

  /// Of the stages at root, as of the last plan.
  const Model& model() const { return *model_; }
  const Written& written() const { return written_; }
  schedule::Schedule& result() { return result_; }

  /// After chains that make or remove stages were added to the result.
  void replan();
  /// Adds chains that the later steps are to leave alone.
  void add_written(const schedule::Schedule& added);
  /// Makes stages of reductions, and inlines those that are not worth storing at that price.
  void detach_and_inline(double storing_cycles);
  /// Marks the stages that are to be prepared. This comes last.
  Freedoms hoist();

  /// The result with only the placements that the written ones require.
  schedule::Schedule with_inherited_places();

 private:
  const Attempt& attempt_;
  Written written_;
  schedule::Schedule result_;
  schedule::Schedule detached_;  // Their own chains keep these reductions apart in the end.
  schedule::Pipeline pipeline_;
  std::optional<Model> model_;
};

}  // namespace weft::autosched
