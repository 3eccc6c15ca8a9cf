// How the GPU loops of a complete schedule fit together, and which threads run each.
#pragma once

#include <cstdint>
#include <optional>

#include "ir/target.h"
#include "schedule/loop_space.h"
#include "schedule/stage.h"

namespace weft::schedule {

/// The factor of the split whose inner part a loop is.
std::optional<int64_t> factor_of(const Stage& stage, const ir::Symbol& variable);

/// Refuses GPU loops that do not nest as blocks, threads and lanes, and fills in `gpu_lanes`. All
/// sites have been resolved.
void check_gpu_loops(Pipeline& pipeline);

/// Throws an `ir::Error` at the first GPU directive, unless `target` has a GPU.
void require_gpu_if_used(const Pipeline& pipeline, const ir::Target& target);

/// Whether a stage at root is part of a persistent kernel. One that no schedule can name is, if the
/// next that has a name is.
bool is_persistent(const Pipeline& pipeline, const Stage& stage);

/// Gives each loop its axis, once the limits are known. Throws if a block cannot be so large.
void assign_gpu_axes(const Stage& stage, LoopSpace& space);

}  // namespace weft::schedule
