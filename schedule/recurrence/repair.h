// What to suggest for an order that a recurrence does not allow. Each suggestion has been tried.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "schedule/mentions.h"
#include "schedule/recurrence/order_check.h"

namespace weft::schedule {

/// Plans a schedule, and gives what is wrong with its order. It may throw an `ir::Error`.
using OrderTrial = std::function<std::optional<Violation>(const std::vector<Segment>&)>;

/// A remedy, for a message. In `segments`, the directives on shared loops are their leaders'.
std::string suggest_repair(const Violation& violation, const std::vector<Segment>& segments,
                           const OrderTrial& trial);

}  // namespace weft::schedule
