// What the logical planner does with convolutions.
#pragma once

#include <map>
#include <vector>

#include "autosched/query/substitutions.h"

namespace weft::autosched {

/// Whether it is a convolution whose terms are under a condition. The loops will skip those that
/// fail, which the planner cannot count, so it must not regroup them.
bool is_guarded_convolution(const ir::Definition& definition);

/// The chains of definitions that take a convolution further element by element, as a bias, a
/// normalization and an activation do. Gives, by the last of each, the temporaries that it is to
/// substitute, so that it acts on the sums while they are in registers.
std::map<ir::Symbol, std::vector<ir::Symbol>> find_epilogues(const ir::Program& program,
                                                             const Latitude& latitude);

}  // namespace weft::autosched
