// Narrows each stage that touches a sparse tensor to the points that matter.
#pragma once

#include "schedule/stage.h"

namespace weft::schedule {

bool has_sparse_tensors(const Pipeline& pipeline);

/// Sets the `where` of reductions and updates to skip what would change nothing, and that of a
/// sparse definition to the entries that it stores. A temporary that is read only under a mask is
/// computed only there. Takes stages in index form whose loops are final.
void find_supports(Pipeline& pipeline);

}  // namespace weft::schedule
