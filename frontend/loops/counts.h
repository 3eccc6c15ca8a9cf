// Turns each `until` that searches temporaries into a recurrence that counts its steps.
#pragma once

#include <set>
#include <vector>

#include "frontend/loops/latches.h"

namespace weft::frontend {

struct Count {
  ir::Symbol search;  // The index of the `until`, which tells it from the others.
  ir::Symbol test;
  ir::Symbol so_far;
};

/// Each read of such an `until` becomes a `count_read`. Passes over the searches in `left_alone`,
/// and adds to those the ones for whose counts it finds no shape.
std::vector<Count> count_steps(ir::Program& program, std::set<ir::Symbol>& left_alone);

}  // namespace weft::frontend
