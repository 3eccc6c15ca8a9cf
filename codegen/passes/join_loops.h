// Makes one loop of two that run through memory as one, as a filter's taps and channels do.
#pragma once

#include "ir/loop.h"

namespace weft::codegen {

/// Joins a serial loop with the one that is its whole body, if that uses their indices only as
/// `outer * extent + inner`. The order of the iterations stays. Takes simplified code.
ir::Block join_contiguous_loops(ir::Block block);

}  // namespace weft::codegen
