// Finds the elements of a recurrence that depend on themselves.
#pragma once

#include <vector>

#include "frontend/range/needs.h"
#include "frontend/range/value_ranges.h"

namespace weft::frontend {

/// Throws, showing the elements, for a cycle that exists whatever the data are, at some sizes and
/// scalars that are all at least 2 and meet the requirements of `program`. For a cycle that takes
/// a smaller one, such as a lag of 0, returns a requirement.
///
/// A cycle through data, or one that the solver cannot be sure of, is left to be found at run time.
std::vector<ir::Requirement> rule_out_self_dependence(const ir::Program& program,
                                                      const Needs& needs, ValueRanges& ranges);

}  // namespace weft::frontend
