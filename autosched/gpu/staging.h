// The threads of a block copy a box of a tensor to shared memory together.
#pragma once

#include <string>
#include <vector>

#include "autosched/gpu/draft.h"

namespace weft::autosched::gpu {

struct Staging {
  ir::Symbol tensor;
  std::vector<int64_t> box;
  int64_t vector = 1;

  /// With the padding of its rows.
  double bytes() const;
};

/// Whether `cache` can copy the operand, and would copy no more than this operand reads.
bool can_stage(const Model& model, const Task& task, const Operand& operand);

/// What the operand covers while each axis takes `counts` values, in the widest aligned vectors.
Staging staging_of(const Model& model, const Nest& nest, const Operand& operand,
                   const std::vector<int64_t>& counts);

/// Makes `reader` read a copy that is made at its loop `site`. Gives the copy's chain.
Loops& write_staging(Draft& draft, const schedule::Stage& reader, const Staging& staging,
                     const std::string& site, int64_t threads);

}  // namespace weft::autosched::gpu
