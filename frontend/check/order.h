// Puts statements in an order in which they can run, and finds those that form recurrences.
#pragma once

#include <vector>

#include "ir/program.h"

namespace weft::frontend {

/// `statements`, over the tensors of `program`, each after the versions that it reads, and where
/// possible before the updates that replace those. The definitions of a recurrence come together.
/// Otherwise the written order stays. Throws for a cycle through an update or a sparse tensor.
std::vector<ir::Statement> order_statements(const ir::Program& program,
                                            const std::vector<ir::Statement>& statements);

/// For each recurrence of a checked program, the tensors that it defines, in the program's order.
std::vector<std::vector<ir::Symbol>> find_recurrences(const ir::Program& program);

}  // namespace weft::frontend
