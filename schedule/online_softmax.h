// The rewrite `online_softmax(block, n)`. It takes the keys of a softmax `n` at a time, so that a
// score is needed only while its block is, and before the maximum of all is known.
//
// Ordinary stages compute each block's maximum, weights and sums, as if it were the only one. The
// stage with the directive then reduces over the blocks, and rescales as the maximum grows.
#pragma once

#include <string>
#include <vector>

#include "schedule/call.h"
#include "schedule/mentions.h"
#include "schedule/softmax_sums.h"

namespace weft::schedule {

/// The names of the stages that the directive makes: the maximum, the weights, and each sum.
std::vector<std::string> block_stage_names(const std::string& block, const SoftmaxSums& softmax);

/// Whether the range is near enough to 0 for the bounds of its blocks to be computed.
bool can_take_blocks(const ir::Program& program, const ir::Binder& key);

/// What a stage computes once it owns the reduction over the blocks.
struct BlockMerge {
  ir::Expr value;
  OwnReduction reduction;
  std::vector<const Stage*> reducing_stages;  // The new ones whose value is a reduction.
};

/// Adds the stages of the blocks just before that of `call`, which stays as it is for readers that
/// inline it. No stage owns a reduction yet, and none is in index form.
BlockMerge add_block_stages(const Call& call, const Mentions& mentions);

/// Refuses what the rest of a complete schedule makes illegal.
void check_online_softmax(const Pipeline& pipeline);

}  // namespace weft::schedule
