// Spells the decisions as chains of directives, each with its reason.
#pragma once

#include "autosched/dense/decision.h"
#include "autosched/model/model.h"
#include "schedule/schedule.h"

namespace weft::autosched {

/// Adds one chain for each decision.
void spell(const Model& model, const Freedoms& freedoms, const Decisions& decisions,
           schedule::Schedule& schedule);

/// Adds the `compute_at` that the stage has inherited, and gives the reason.
std::string inherit_place(const Freedom& freedom, ChainWriter& chain);

/// Adds only the placements without which the written ones would be refused.
void spell_inherited_places(const Model& model, const Freedoms& freedoms,
                            schedule::Schedule& schedule);

}  // namespace weft::autosched
