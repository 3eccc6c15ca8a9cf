// Finds which stages take a kernel's time.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "dsl/compile.h"
#include "tools/call.h"
#include "tools/stage_graph.h"

namespace weft::tools {

struct Profile {
  /// For each stage of the graph, the part of a call that is spent in its own statements. Nothing
  /// for one that is prepared, or is too finely interleaved with its host and counts as that.
  std::vector<std::optional<double>> shares;
  double rest = 0;  // Outside every stage: checks on entry, and getting and freeing memory.
  int64_t samples = 0;

  double share_of(const FusedGroup& group) const;
};

/// Runs a marked copy of the code for about `seconds`, while another thread samples the marker of
/// the calling one. That takes a share of each parallel loop, so the parts are of elapsed time.
Profile profile(const driver::Compilation& compilation, const StageGraph& graph,
                const ir::Target& target, const Call& call, double seconds = 0.5);

}  // namespace weft::tools
