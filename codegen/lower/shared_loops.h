// `compute_with`: two independent nests run in one set of outer loops.
#pragma once

#include "codegen/lower/stage_nest.h"

namespace weft::codegen {

/// Merges the first `depth` loops of `follower` into those of `leader`, whose symbols they keep.
/// Each runs over both ranges, and each stage takes part in the iterations of its own.
void share_loops(Nest& leader, Nest follower, size_t depth);

}  // namespace weft::codegen
