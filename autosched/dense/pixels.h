// Pipelines that mix a few planes pixel by pixel, as colour transforms and lattice methods do.
#pragma once

#include "autosched/dense/freedom.h"
#include "autosched/model/model.h"
#include "schedule/schedule.h"

namespace weft::autosched {

/// Where a stage and all of its producers need each other only at the same pixel, one vector of
/// pixels goes through them all, with the planes unrolled. Nothing then passes through memory, and
/// all planes stream at once. The other steps treat these chains as written.
schedule::Schedule fuse_pixels(const Model& model, const Written& written);

}  // namespace weft::autosched
