// A simple schedule for the stages that touch sparse tensors: walk the operands as they are stored,
// keep sparse temporaries sparse, vectorize a dense index, and run rows in parallel.
#pragma once

#include "ir/program.h"
#include "ir/target.h"
#include "schedule/call.h"
#include "schedule/schedule.h"

namespace weft::autosched {

/// `written` and its specializations with chains for such stages. The dense ones are left open.
schedule::Schedule add_sparse_defaults(const ir::Program& program,
                                       const schedule::Schedule& written, const ir::Target& target,
                                       const schedule::ElementChecker& check_element);

}  // namespace weft::autosched
