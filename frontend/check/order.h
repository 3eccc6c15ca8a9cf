// Puts statements in an order in which they can run.
#pragma once

#include <vector>

#include "ir/program.h"

namespace weft::frontend {

/// The statements of `program`, each after the versions that it reads, and where possible before
/// the updates that replace those. Otherwise the written order stays. Throws for a cycle.
std::vector<ir::Statement> order_statements(const ir::Program& program);

}  // namespace weft::frontend
