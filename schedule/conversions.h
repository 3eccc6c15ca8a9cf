// A compressed level can be walked only under its parent, so an operand whose levels come in
// another order than the loops is read from a copy in theirs.
#pragma once

#include "schedule/stage.h"

namespace weft::schedule {

/// Adds the copies, at root, and redirects the reads. A copy of a `const` input is prepared. Takes
/// stages in index form whose loops and sites are final.
void add_conversions(Pipeline& pipeline);

/// Whether a loop moves along a level of some operand that has to be walked or searched.
bool walks_entries(const Pipeline& pipeline, const Stage& stage, const ir::Symbol& variable);

}  // namespace weft::schedule
