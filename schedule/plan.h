// Applies a schedule to a program.
#pragma once

#include "ir/program.h"
#include "schedule/call.h"
#include "schedule/schedule.h"
#include "schedule/stage.h"

namespace weft::schedule {

/// The stages of `program` in index form, with their loops and sites as the chains of `schedule`
/// say. A stage that no chain mentions is plain loops at root, unless nothing bounds where it is
/// read; then it is inlined. Throws an `ir::Error` for a directive that could change the result.
/// What depends on the regions of stages, such as a constant bound, is checked by lowering.
Pipeline plan(const ir::Program& program, const Schedule& schedule,
              const ElementChecker& check_element);

/// Whether the recurrences' order is valid. It looks for no remedy, and throws as `plan` does.
bool is_valid(const ir::Program& program, const Schedule& schedule,
              const ElementChecker& check_element);

/// Like `plan` without the proofs about recurrences, for a look at the stages. Not for lowering.
/// Unless it `nests`, the stages of recurrences stay at root, and none is a member yet.
Pipeline sketch(const ir::Program& program, const Schedule& schedule,
                const ElementChecker& check_element, bool nests = true);

}  // namespace weft::schedule
