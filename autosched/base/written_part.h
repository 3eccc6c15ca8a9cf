// What a scheduler has to know of the part of a schedule that is already there.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "schedule/call.h"
#include "schedule/mentions.h"

namespace weft::autosched {

/// The stages and tensors that it names, at the head of a chain or in an argument.
std::set<std::string> names_in(const std::vector<schedule::Segment>& segments);

/// The same without placements and shared loops.
schedule::Schedule unplaced(const ir::Program& program, schedule::Schedule schedule);

/// Its stages, all at root: a written placement may be legal only once the rest is placed.
schedule::Pipeline plan_at_root(const ir::Program& program, const schedule::Schedule& schedule,
                                const schedule::ElementChecker& check_element, bool nests = true);

}  // namespace weft::autosched
