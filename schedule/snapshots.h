// Updates work in place, yet a read sees a tensor as it was at one point of the program.
#pragma once

#include "schedule/stage.h"

namespace weft::schedule {

/// Wherever the schedule runs a read after, or among, the writes of the next update, copies what
/// is read beforehand and redirects the read to the copy. Takes a placed pipeline.
void add_snapshots(Pipeline& pipeline);

}  // namespace weft::schedule
