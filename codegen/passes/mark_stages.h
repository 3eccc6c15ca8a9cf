// For profiling: makes each thread keep the number of the stage that it is in where another thread
// can read it. See `runtime/stage_marker.h`.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "ir/loop.h"

namespace weft::codegen {

/// The labels of the stages that have a loop or a call of their own. Any other is a few
/// instructions, which the processor overlaps with those around them.
std::set<std::string> stages_with_loops(const ir::Block& block);

/// Takes code that has been through every other pass, so it changes none of their decisions. The
/// marker is 0 outside the block, and in a stage that `numbers` lacks.
ir::Block mark_stages(ir::Block block, const std::map<std::string, int32_t>& numbers);

}  // namespace weft::codegen
