// Adds to what a scheduler has already written for a stage.
#pragma once

#include "autosched/base/chain_writer.h"

namespace weft::autosched {

/// Appends the directives and the reason to the stage's last chain, unless the user wrote that.
void merge_chain(const ChainWriter& more, schedule::Schedule& schedule);

}  // namespace weft::autosched
