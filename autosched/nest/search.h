// Searches the plans of one nest, guided by the cost model.
#pragma once

#include <vector>

#include "autosched/model/model.h"
#include "autosched/nest/plan.h"

namespace weft::autosched {

/// The register tiles, by the time that their instructions take. They have no blocks, and pack just
/// what their lanes could not otherwise read.
std::vector<Plan> ranked_tiles(const Nest& nest, const Machine& machine);

/// The few of those that are worth a search.
std::vector<Plan> promising_tiles(const Nest& nest, const std::vector<Plan>& tiles);

/// The best blocks and packing for a tile. Adds to `tried` what it met on the way.
Plan complete_plan(const Nest& nest, const Plan& tile, const Machine& machine,
                   std::vector<Plan>* tried = nullptr);

/// The best plan of each promising one of `tiles`, best first.
std::vector<Plan> ranked_plans(const Nest& nest, const std::vector<Plan>& tiles,
                               const Machine& machine);

/// The plan that the model expects most of.
Plan best_plan(const Nest& nest, const Machine& machine);

/// The same, unless a tuner prefers one of its rivals.
Plan choose_plan(const Model& model, const Nest& nest);

}  // namespace weft::autosched
