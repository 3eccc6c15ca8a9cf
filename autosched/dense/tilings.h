// Lists the ways in which a host could be cut into tiles for other stages to run in.
#pragma once

#include <vector>

#include "autosched/dense/group.h"

namespace weft::autosched {

/// If the written schedule has pinned some of the host's loops, those are the tilings.
std::vector<Tiling> tilings_of(const Estimates& estimates, const schedule::Stage& host,
                               const Freedom& freedom);

}  // namespace weft::autosched
