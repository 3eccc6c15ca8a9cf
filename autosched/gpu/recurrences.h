// The loops that carry recurrences: on the host, around a block's threads, or in each thread.
#pragma once

#include "autosched/dense/completion.h"
#include "autosched/poly/shared_loops.h"

namespace weft::autosched::gpu {

struct OutlinedRecurrences {
  schedule::Schedule schedule;  // The written chains, and those for the outer loops.
  Outline outline;
};

/// What is added has been proven valid. The members' own loops are left for later.
OutlinedRecurrences outline_recurrences(const Attempt& attempt);

}  // namespace weft::autosched::gpu
