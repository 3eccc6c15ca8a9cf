// Cuts a reduction into parts, where its results alone would leave most of the GPU idle. Parts are
// combined in a fixed order, so every run gives the same bits.
#pragma once

#include "autosched/dense/freedom.h"
#include "autosched/gpu/draft.h"

namespace weft::autosched::gpu {

/// Adds `rfactor` to such stages. `assumptions` are those of the draft's model.
void factor_reductions(Draft& draft, const Written& written, const Assumptions& assumptions);

/// Whether the stage scatters floats, and so could use copies of its tensor if that were small.
bool wants_copies(const Model& model, const Task& task);

}  // namespace weft::autosched::gpu
