// What has been decided for each open stage, before it is spelled as a chain.
#pragma once

#include <vector>

#include "autosched/base/chain_writer.h"
#include "autosched/dense/group.h"
#include "autosched/nest/plan.h"

namespace weft::autosched {

struct Decision {
  Nest nest;
  Plan plan;
  const Group* group = nullptr;              // As its host or as a member.
  const schedule::Stage* sibling = nullptr;  // An earlier stage whose loops it shares.

  /// If not 0, the written parallel loop is cut in strips of this many, which the nest goes
  /// through.
  int64_t strip = 0;
  bool streams = false;
  bool is_cautious = false;                      // A better schedule was refused.
  std::vector<ChainWriter::Element> prefetches;  // At the loop over its vectors.

  const schedule::Stage& stage() const { return *nest.stage; }
  bool is_member() const { return group != nullptr && &group->host() != nest.stage; }
};

/// In the order of the pipeline.
using Decisions = std::vector<Decision>;

}  // namespace weft::autosched
