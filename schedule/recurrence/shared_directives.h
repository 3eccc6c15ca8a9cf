// A directive on a loop that carries a recurrence applies to all the members that share it. That
// loop belongs to one of them, their leader, so the directives of the others are handed to it.
#pragma once

#include <vector>

#include "schedule/mentions.h"
#include "schedule/recurrence/plain_order.h"

namespace weft::schedule {

/// Adds the claims of the members that share `loops`.
void add_claims(const std::vector<PlainLoop>& loops, const std::vector<Segment>& segments,
                Claims& claims);

/// Moves each directive that names only carrying loops to their leader, and makes each placement
/// at such a loop name the leader too.
std::vector<Segment> hand_to_leaders(const std::vector<PlainLoop>& loops,
                                     const std::vector<Segment>& segments);

/// For each member's tensor, the `reverse` and `reorder` that give it its plain order. A loop
/// that its chain reverses is left to that.
std::map<ir::Symbol, std::vector<Directive>> plain_directives(const std::vector<PlainLoop>& loops,
                                                              const std::vector<Segment>& segments);

/// A directive whose arguments are names.
Directive directive_of(const std::string& name, const std::vector<std::string>& arguments,
                       const ir::Location& location);

}  // namespace weft::schedule
