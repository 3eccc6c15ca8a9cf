// Keeps index arithmetic from overflowing.
#pragma once

#include <vector>

#include "frontend/range/needs.h"

namespace weft::frontend {

struct OverflowGuards {
  std::vector<ir::Requirement> requirements;
  ExprSet bounded;  // What those keep below `max_index_magnitude`.
};

/// Covers the arithmetic in shapes, subscripts and bounds that no data goes into, where the limit
/// on sizes is not enough. Everywhere else, comparisons included, integers wrap.
OverflowGuards guard_against_overflow(const ir::Program& program, const Needs& needs);

}  // namespace weft::frontend
