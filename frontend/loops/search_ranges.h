// Bounds on where a search is made and on what it gives, which a tensor can have as its shape.
#pragma once

#include <map>
#include <set>

#include "ir/index/interval.h"
#include "ir/program.h"

namespace weft::frontend {

/// For each index of a definition, the values that are read; for that of its `until`, the results.
/// The bounds are I64, over sizes and scalars, and not negative.
using SearchRanges = std::map<ir::Symbol, ir::Interval>;

/// `searches` are tensors whose whole value is an `until`. Leaves out those without such bounds.
std::map<ir::Symbol, SearchRanges> find_search_ranges(const ir::Program& program,
                                                      const std::set<ir::Symbol>& searches);

}  // namespace weft::frontend
