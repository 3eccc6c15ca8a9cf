// The directives for GPUs. Their loops are parallel ones, so all that holds for `parallel` holds
// for them, but that threads of one block can share a reduction.
#pragma once

#include "schedule/call.h"

namespace weft::schedule {

/// Up to three adjacent loops of any extent, outside the stage's thread loops. The loops around
/// them run on the host, and each of their iterations costs a launch.
void gpu_blocks(const Call& call);
/// The loop needs a constant bound. A block has as many threads as its widest nest, and the others
/// leave some idle.
void gpu_threads(const Call& call);
/// A power of two up to a warp, whose lanes combine results and wait for each other cheaply.
void gpu_lanes(const Call& call);
/// The memory must hold the stage, and in registers a thread must read only what it wrote.
void store_in(const Call& call);
/// For a stage in shared memory, of which it costs twice as much.
void double_buffer(const Call& call);
/// Neighbouring stages that say so run in one kernel, with their recurrences and `for` blocks. Its
/// blocks must all run at once, and each needs the registers of the most demanding stage.
void persistent(const Call& call);
/// The three innermost loops of a sum of products become one instruction of a warp. Edges cost a
/// whole one.
void tensorize(const Call& call);

}  // namespace weft::schedule
