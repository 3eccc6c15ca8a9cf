// Tiles across the loops that carry a recurrence: through time for a stencil whose planes outgrow
// the cache, and along wavefronts for a dynamic program, which has no parallel loop as written.
#pragma once

#include "autosched/base/chain_writer.h"
#include "autosched/poly/profile.h"

namespace weft::autosched {

/// Writes the whole chain of the leader, if its band allows tiles and they are likely to pay.
bool write_band_tiles(const Model& model, const KnotProfile& profile, ChainWriter& chain);

}  // namespace weft::autosched
