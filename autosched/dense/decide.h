// Decides the loops of every open stage, once its place is known.
#pragma once

#include <vector>

#include "autosched/dense/decision.h"
#include "autosched/model/model.h"

namespace weft::autosched {

Decisions decide_loops(const Model& model, const Written& written, const Freedoms& freedoms,
                       const std::vector<Group>& groups);

}  // namespace weft::autosched
