// Replaces reads of a temporary by its definition.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "schedule/stage.h"

namespace weft::schedule {

/// Definitions as they were before any of them owned a reduction.
class Inliner {
 public:
  explicit Inliner(const ir::Program& program) : program_(program) {}

  /// Remembers the present definition of an on-demand stage.
  void remember(const Stage& stage);

  /// Inlines the remembered tensors that `wanted` picks, also within each other and behind padded
  /// views. Throws if the result is too large to compile.
  void inline_into(Stage& stage, const std::function<bool(const ir::Symbol&)>& wanted) const;

  bool remembers(const ir::Symbol& tensor) const { return definitions_.contains(tensor); }

 private:
  const ir::Program& program_;
  std::map<ir::Symbol, ir::Definition> definitions_;
};

struct UnboundedReads {
  std::set<ir::Symbol> all;
  std::set<ir::Symbol> saturated;  // Read where not even one point can be stored.
};

/// The functions that `stage`, not in index form, reads at subscripts that no size bounds, or at
/// data with too many values for a table.
UnboundedReads unbounded_reads(const Pipeline& pipeline, const Stage& stage);

}  // namespace weft::schedule
