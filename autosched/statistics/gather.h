// Measures a sparse tensor.
#pragma once

#include <weft/sparse.h>

#include "schedule/statistics.h"

namespace weft::autosched {

/// One pass over a valid tensor in any format, with memory in proportion to its entries at most.
/// The counts of blocks and fibers are within a few percent, and the rest are exact.
schedule::Statistics gather_statistics(const weft_sparse& tensor);

}  // namespace weft::autosched
