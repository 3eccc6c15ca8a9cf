// Which stages form recurrences, and which elements their members cover.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "schedule/stage.h"

namespace weft::schedule {

/// Numbers the cycles among the definitions, and makes each one's stages consecutive: first the
/// functions, then the declared tensors. Gives the number of recurrences. For either form.
int mark_recurrences(Pipeline& pipeline);

/// The stages of one recurrence, in the pipeline's order.
std::vector<Stage*> stages_of(Pipeline& pipeline, int recurrence);

/// For each stage, the box that it would be computed over at root.
using RootRegions = std::map<const Stage*, Box>;

/// Makes members of the stages of recurrences, but for the functions in `placed`. A function's
/// domain becomes the box of what is read of it. Takes index form, with no dead stage.
RootRegions choose_members(Pipeline& pipeline, const std::set<std::string>& placed);

}  // namespace weft::schedule
