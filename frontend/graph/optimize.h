// The graph passes: a program with less work in it, and the same results and errors.
#pragma once

#include <optional>

#include "ir/program.h"
#include "schedule/schedule.h"

namespace weft::frontend {

/// Folds constants and casts, shares equal work, reads through copies, and removes what is then
/// dead. Gives nothing if there is nothing to do. `program` has its range checks, so no error
/// depends on what is removed.
///
/// No stage is added, and a removed one keeps its entry in `Program::tensors`. Those that
/// `schedule` names stay, and so do the numbers of the reductions that are left. Naming more of the
/// stages that stay changes nothing, which is why a completed schedule replays.
std::optional<ir::Program> optimize(const ir::Program& program, const schedule::Schedule& schedule);

}  // namespace weft::frontend
