// Which temporaries cost less to compute at each read than to store.
#pragma once

#include "autosched/dense/freedom.h"
#include "autosched/model/model.h"
#include "schedule/schedule.h"

namespace weft::autosched {

/// Adds a `compute_inline` chain for each.
void inline_cheap_stages(const Model& model, const Written& written, schedule::Schedule& schedule);

}  // namespace weft::autosched
