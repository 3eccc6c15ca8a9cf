// Stages that go through the same large input in the same way share one pass over it.
#pragma once

#include "autosched/dense/decision.h"
#include "autosched/model/model.h"

namespace weft::autosched {

/// Sets `Decision::sibling`, and gives such a stage the plan of the one that it joins.
void share_passes(const Model& model, const Written& written, const Freedoms& freedoms,
                  Decisions& decisions);

}  // namespace weft::autosched
