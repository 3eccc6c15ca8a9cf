// How large the stages and tensors of a planned pipeline are likely to be: bounds inference on
// numbers.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "autosched/model/machine.h"
#include "autosched/model/sizes.h"
#include "schedule/regions.h"
#include "schedule/stage.h"

namespace weft::autosched {

/// A range for each of a stage's `indices`.
using Region = std::vector<Range>;

/// The likely number of iterations of a loop.
struct Extent {
  int64_t count = 1;
  Unknowns unknowns = 0;
};

double volume(const Region& region);

class Estimates {
 public:
  /// Keeps references to all three.
  Estimates(const schedule::Pipeline& pipeline, const Sizes& sizes, const Machine& machine);

  const schedule::Pipeline& pipeline() const { return pipeline_; }
  const Sizes& sizes() const { return sizes_; }
  const Machine& machine() const { return machine_; }
  const std::vector<schedule::Readers::Use>& uses_of(const ir::Symbol& tensor) const {
    return readers_.of(tensor);
  }

  /// What a stage covers at root.
  const Region& region(const schedule::Stage& stage) const { return regions_.at(&stage); }
  /// What is read of a tensor, if each reader covers the region that `of_reader` gives.
  Region needed(const ir::Symbol& tensor,
                const std::function<const Region*(const schedule::Stage&)>& of_reader) const;
  /// The part of `whole` that one iteration of loop `level` covers.
  Region inside(const schedule::Stage& stage, const Region& whole, size_t level) const;

  /// All the indices that the stage's expressions can see.
  Scope scope_of(const schedule::Stage& stage, const Region& region) const;
  /// The iterations of a reduction index, at the middle of the ranges around it.
  Extent extent_of(const ir::Binder& binder, const Scope& scope) const;
  /// One for each of `all_indices(stage)`.
  std::vector<Extent> index_extents(const schedule::Stage& stage, const Region& region) const;
  /// One for each of the stage's loops, as directives have left them.
  std::vector<Extent> loop_extents(const schedule::Stage& stage, const Region& region) const;

  /// What is stored of a tensor at root.
  const Region& shape(const ir::Symbol& tensor) const { return shapes_.at(tensor); }
  const schedule::Stage* definition(const ir::Symbol& tensor) const;
  double bytes(const ir::Symbol& tensor) const;
  /// Where a tensor at root is when a stage starts, if the kernel is called again and again.
  Level home(const ir::Symbol& tensor) const;

 private:
  Range range_of(const ir::Expr& begin, const ir::Expr& end, const Scope& scope) const;
  void bind(const std::vector<ir::Binder>& binders, Scope& scope) const;
  Region cut_to_domain(const ir::Symbol& tensor, Region region) const;
  std::map<ir::Symbol, Extent> variable_extents(const schedule::Stage& stage,
                                                const Region& region) const;

  const schedule::Pipeline& pipeline_;
  const Sizes& sizes_;
  const Machine& machine_;
  schedule::Readers readers_;
  std::map<const schedule::Stage*, Region> regions_;
  std::map<ir::Symbol, Region> shapes_;
  std::map<ir::Symbol, const schedule::Stage*> definitions_;
  double parameter_bytes_ = 0;
};

}  // namespace weft::autosched
