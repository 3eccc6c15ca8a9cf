// Offsets under a fused loop. Where its two parts run through memory as one, as the rows and
// columns of an image do, an offset needs no division.
#pragma once

#include "ir/loop.h"
#include "schedule/loop_space.h"

namespace weft::codegen {

/// `offset`, with `outer * width + inner` replaced by the loop that `fuse` made of the two.
ir::Expr rejoined(const schedule::LoopSpace& space, const ir::Expr& offset);

/// The same for every load and store.
ir::Block rejoined(const schedule::LoopSpace& space, ir::Block block);

}  // namespace weft::codegen
