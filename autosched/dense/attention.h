// Runs attention in tiles of queries by keys, with an online softmax.
#pragma once

#include <string>

#include "autosched/dense/freedom.h"
#include "autosched/model/model.h"
#include "schedule/schedule.h"

namespace weft::autosched {

struct AttentionSchedule {
  schedule::Schedule schedule;  // The other steps treat these chains as written.
  std::string query_size;       // The size, if any, that decides whether queries fill a vector.
};

/// A name for the blocks that neither a loop nor the start of a stage's name has. Names are tried
/// from `number` on, which counts from 1.
std::string fresh_block_name(const schedule::Pipeline& pipeline, int& number);

AttentionSchedule schedule_attention(const Model& model, const Written& written);

}  // namespace weft::autosched
