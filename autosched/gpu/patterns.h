// Tells from the way that a stage's loops move through memory which kind of kernel suits it.
#pragma once

#include "autosched/gpu/draft.h"

namespace weft::autosched::gpu {

enum class Pattern : uint8_t {
  Elementwise,
  Transpose,
  Rows,     // A reduction along what is contiguous.
  Columns,  // One across it, with too few results to give each thread its own.
  Product,
  Scatter,  // An update whose reduction loops pick the element.
  Sparse,
};

Pattern pattern_of(const Model& model, const Task& task);

/// Writes the loops of a stage that is not fused with others.
void write_loops(Draft& draft, const Task& task);

}  // namespace weft::autosched::gpu
