// Searches the plans of one nest, guided by the cost model.
#pragma once

#include <vector>

#include "autosched/model/model.h"
#include "autosched/nest/plan.h"

namespace weft::autosched {

/// The few register tiles whose instructions take least time, best first. They have no blocks, and
/// pack just what their lanes could not otherwise read.
std::vector<Plan> promising_tiles(const Nest& nest, const Machine& machine);

/// The plan that the model expects most of.
Plan best_plan(const Nest& nest, const Machine& machine);

/// The same, unless a tuner prefers one of its rivals.
Plan choose_plan(const Model& model, const Nest& nest);

}  // namespace weft::autosched
