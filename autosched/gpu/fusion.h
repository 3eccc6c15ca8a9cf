// Stages that run in the kernel of a stage that reads them, and so never reach global memory.
#pragma once

#include <functional>
#include <vector>

#include "autosched/dense/group.h"
#include "autosched/gpu/draft.h"

namespace weft::autosched::gpu {

/// A stage at root whose loops are all open, and what may be placed in them.
struct Host {
  Draft& draft;
  const Freedoms& freedoms;
  const Task& task;

  using Filter = std::function<bool(const GroupStage&)>;
  /// The host, and then each dense producer that `accepts` and that only these stages read.
  std::vector<GroupStage> grow(const Filter& accepts) const;
};

// Each of these writes the chains of the host and its members, or else gives false.

/// Reductions along a row, with what is computed from them for that row: a normalization, say.
bool fuse_rows(const Host& host);
/// A product, of whose elements the host reads one for each of its own.
bool fuse_product(const Host& host);
/// Stages of which each tile of the host reads a slightly larger tile.
bool fuse_stencils(const Host& host);

}  // namespace weft::autosched::gpu
