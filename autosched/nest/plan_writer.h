// Spells a plan as directives, and says in a line why it was chosen.
#pragma once

#include <string>
#include <vector>

#include "autosched/model/model.h"
#include "autosched/nest/loop_writer.h"
#include "autosched/nest/plan.h"

namespace weft::autosched {

/// Gives the plan's loops that are neither unrolled nor in lanes, outermost first.
std::vector<std::string> write_plan(const Model& model, const Nest& nest, const Plan& plan,
                                    LoopWriter& loops);

/// Whether the stage writes an output once, in whole cache lines.
bool can_stream(const Model& model, const Nest& nest, const Plan& plan);
/// Whether that output is so large, too.
bool should_stream(const Model& model, const Nest& nest, const Plan& plan);

/// Such as "6 x 16 results stay in registers while `k` runs".
std::string reason_for(const Nest& nest, const Plan& plan, const Machine& machine);

}  // namespace weft::autosched
