// Keeps index arithmetic from overflowing.
#pragma once

#include <vector>

#include "frontend/range/needs.h"

namespace weft::frontend {

struct OverflowGuards {
  std::vector<ir::Requirement> requirements;
  ExprSet bounded;  // What those keep below `max_index_magnitude`.
};

/// Covers the arithmetic in shapes, subscripts, bounds and comparisons that no data goes into,
/// where the limit on sizes is not enough. A comparison with bitwise operators in it is taken for
/// a hash, and left to wrap.
OverflowGuards guard_against_overflow(const ir::Program& program, const Needs& needs);

}  // namespace weft::frontend
