// The rare, slow paths of expansions: scalar functions that a module holds one copy of.
#pragma once

#include <string>
#include <vector>

#include "ir/loop.h"

namespace weft::codegen::math {

/// Runs `body` and gives `result`. A Call of it on vectors means one call for each lane.
/// It has no effects, and accepts any arguments.
struct Routine {
  std::vector<ir::Symbol> parameters;
  ir::Block body;
  ir::Expr result;
};

}  // namespace weft::codegen::math
