// No directive can reach the stages that the compiler makes up, such as range checks. On a GPU each
// would be left to one thread, so they are made parallel here.
#pragma once

#include "schedule/stage.h"

namespace weft::schedule {

/// Takes a planned pipeline. A definition's elements go to threads. A search for a fault becomes an
/// update of one element, which only the points that have a fault touch, atomically.
void spread_hidden_stages(Pipeline& pipeline);

}  // namespace weft::schedule
