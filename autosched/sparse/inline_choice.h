// Which temporaries of a sparse kernel are not worth storing. Its sizes say little about its work,
// so this counts reads where the dense scheduler weighs costs.
#pragma once

#include <set>
#include <string>

#include "ir/program.h"
#include "schedule/schedule.h"

namespace weft::autosched {

/// Adds `compute_inline` for each temporary, other than those in `kept`, that has no reduction and
/// is either very cheap or read once for each of its elements.
void choose_inlining(const ir::Program& program, const std::set<std::string>& kept,
                     schedule::Schedule& schedule);

}  // namespace weft::autosched
