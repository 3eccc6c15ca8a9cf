// How a loop over sparse operands is shared among a GPU's blocks or threads.
//
// Such a loop can never become serial, since each thread has a register tile of its own, and no
// thread can keep a finger for another. So it walks one level by position and looks the others up;
// or keeps its coordinates and looks everything up; or gives each thread a range to merge.
#pragma once

#include "codegen/sparse/merge.h"
#include "ir/loop.h"

namespace weft::codegen {

/// Whether the loop is parallel, or deals its entries to the threads of the loop inside.
bool is_shared_on_gpu(ir::For& loop);

/// Whether a merge with no followers can give each entry to another block or thread.
bool can_share_entries(const Merge& merge);

/// The same points as ranges of coordinates, each for one block or thread to go through in order.
/// The loop's bounds read no memory.
ir::For in_ranges_on_gpu(ir::For loop, bool is_outermost);

}  // namespace weft::codegen
