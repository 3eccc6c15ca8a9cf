// Attention in one kernel: a block takes a strip of queries through the keys, by an online softmax,
// and holds only a tile of scores.
#pragma once

#include "autosched/dense/completion.h"
#include "autosched/model/model.h"

namespace weft::autosched::gpu {

/// Complete chains for the stages involved, which the other steps treat as written.
schedule::Schedule schedule_attention(const Attempt& attempt, const Model& model,
                                      const Written& written);

}  // namespace weft::autosched::gpu
