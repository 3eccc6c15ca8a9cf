// Chooses by cost which stages run inside the tiles of a stage that reads them.
#pragma once

#include <vector>

#include "autosched/dense/group.h"
#include "autosched/model/model.h"

namespace weft::autosched {

/// Each group has at least one member. A stage that is in none stays where it is.
std::vector<Group> fuse_stages(const Model& model, const Written& written,
                               const Freedoms& freedoms);

}  // namespace weft::autosched
