// Which temporaries cost less to compute at each read than to store.
#pragma once

#include "autosched/dense/freedom.h"
#include "autosched/model/model.h"
#include "schedule/schedule.h"

namespace weft::autosched {

/// Adds a `compute_inline` chain for each. `storing_cycles` is the price of keeping a register of
/// values in memory, in the units of `Machine::cost_of`.
void inline_cheap_stages(const Model& model, const Written& written, double storing_cycles,
                         schedule::Schedule& schedule);

}  // namespace weft::autosched
