// Where each stage is computed and stored.
#pragma once

#include "schedule/stage.h"

namespace weft::schedule {

/// Looks up every loop that a directive names, and gives each stage its sites. A site at a
/// vectorized loop moves just outside it, so the loops must not be finished yet.
void resolve_sites(Pipeline& pipeline);

/// Drops the stages that no output needs.
void remove_dead_stages(Pipeline& pipeline);

/// Throws an `ir::Error` unless every stage is computed around all of its readers and stored
/// around its computation. Brings the stages that share loops next to each other, and moves to the
/// prepare step what a prepared stage reads.
void check_placement(Pipeline& pipeline);

/// The stage whose loops this one shares, directly or through others; itself if there is none.
const Stage& leader_of(const Stage& stage);

}  // namespace weft::schedule
