// The stages of a compiled kernel as people think of them: what feeds what, and what is fused.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "dsl/compile.h"
#include "ir/interpreter/evaluator.h"
#include "schedule/stage.h"

namespace weft::tools {

struct StageNode {
  std::string label;
  const schedule::Stage* stage = nullptr;
  size_t group = 0;
  std::optional<size_t> host;        // The stage whose loops it runs in, or shares.
  std::string place;                 // Such as "in y at n". Empty at root.
  std::vector<std::string> inlined;  // The written stages that have become part of it.
  std::vector<size_t> producers;
  std::vector<ir::Symbol> inputs;
  bool is_result = false;  // The last to write an output or an `inout` tensor.
};

/// Stages that run as one nest of loops.
struct FusedGroup {
  std::vector<size_t> members;  // The outermost is last.
  bool is_recurrence = false;
  bool is_prepared = false;
};

/// It points into its compilation.
struct StageGraph {
  const schedule::Pipeline* pipeline = nullptr;
  const schedule::Schedule* schedule = nullptr;
  std::vector<StageNode> stages;
  std::vector<FusedGroup> groups;  // In the order in which they run.

  std::optional<size_t> find(const std::string& label) const;
};

/// Of the specialization that runs for `values`, which has every size and scalar. `written` is the
/// program before the compiler changed it.
StageGraph stage_graph(const ir::Program& written, const driver::Compilation& compilation,
                       const ir::interpreter::Bindings& values);

}  // namespace weft::tools
