// Dead-code elimination, a tensor at a time.
#pragma once

#include <set>

#include "ir/program.h"

namespace weft::frontend {

/// Removes the statements that no output, no range check and none of `kept` needs. A `for` block
/// stays or goes as a whole.
void remove_dead_code(ir::Program& program, const std::set<ir::Symbol>& kept);

}  // namespace weft::frontend
