// A recurrence for which no nest of loops is known to be valid finds its order as it runs.
#pragma once

#include <vector>

#include "codegen/lower/storage.h"
#include "ir/target.h"

namespace weft::codegen {

/// Computes every element of `members`, each after those that it reads, in time that is linear in
/// the reads and with no call stack. An element that needs itself fails the kernel. The members
/// own no reductions, and `memory` holds them.
ir::Block lower_in_run_time_order(const schedule::Pipeline& pipeline,
                                  const std::vector<const schedule::Stage*>& members,
                                  const Memory& memory, const ir::Target& target);

/// The same on one thread, but at a cycle it runs `note` and carries on with some value.
ir::Block lower_noting_cycles(const schedule::Pipeline& pipeline,
                              const std::vector<const schedule::Stage*>& members,
                              const Memory& memory, const ir::Stmt& note);

}  // namespace weft::codegen
