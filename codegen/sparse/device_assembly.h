// Makes the sparse results of a GPU kernel by count, scan and fill.
#pragma once

#include "ir/loop.h"

namespace weft::codegen {

/// Takes loops that iterate over entries and hold the markers of `device_list.h`, and leaves none.
/// The nest of each sparse definition becomes passes that count, and one that fills its list. A
/// nest with totals first runs once more for each batch of their terms.
ir::Block assemble_on_device(ir::Block block);

}  // namespace weft::codegen
