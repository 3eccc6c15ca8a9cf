// Which temporaries could move to the prepare step.
#pragma once

#include <set>

#include "autosched/dense/freedom.h"

namespace weft::autosched {

/// The stages that may move, and whose values and extents depend on `const` inputs alone.
std::set<const schedule::Stage*> preparable_stages(const Estimates& estimates,
                                                   const Freedoms& freedoms);

}  // namespace weft::autosched
