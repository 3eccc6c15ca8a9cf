// Register tiles for a product with a matrix that is made of dense blocks.
#pragma once

#include "autosched/base/chain_writer.h"
#include "autosched/sparse/structure.h"

namespace weft::autosched {

/// Writes all the loops of a stage that goes through the rows of a blocked matrix, or of a `const`
/// one that is worth a blocked copy. Gives false, and writes nothing, for any other stage.
bool write_block_tiles(const Model& model, const Keepings& keepings, const StagePlan& plan,
                       ChainWriter& chain);

}  // namespace weft::autosched
