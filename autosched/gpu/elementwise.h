// Kernels in which no thread needs another: maps, stencils, gathers, short reductions and scatters.
#pragma once

#include "autosched/gpu/draft.h"

namespace weft::autosched::gpu {

/// An axis other than the last element axis, along which one thread gains from having several
/// neighbouring elements, since they share loads.
struct Reuse {
  size_t axis = 0;
  int64_t copies = 1;
};
Reuse choose_reuse(const Nest& nest, const Axes& candidates);

/// Each thread has whole elements, and neighbouring threads write neighbouring vectors.
void write_elementwise(Draft& draft, const Task& task);

/// One element for each thread, with no regard for speed: for a stage whose schedule was refused.
void write_plain(Draft& draft, const Task& task);

/// Whether an update gives the same bits under atomic operations, or the user has asked for them.
bool may_use_atomics(const Nest& nest);
/// Each thread has points of an update, and combines them atomically.
void write_atomic_scatter(Draft& draft, const Task& task);

}  // namespace weft::autosched::gpu
