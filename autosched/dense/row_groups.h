// Which temporaries are computed row by row inside the parallel loop of the stage that needs them.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "schedule/stage.h"

namespace weft::autosched {

struct RowGroup {
  size_t row_loops = 0;  // The host's leading loops that pick a row: none, one or two.
  std::vector<const schedule::Stage*> members;
  bool has_overlap = false;  // Neighbouring rows need some of the same elements of a member.
};

/// A group for each stage of `free` that is in no other's. A member's leading indices follow the
/// host's row, so no element of it is computed for rows that are far apart.
std::map<const schedule::Stage*, RowGroup> group_by_rows(
    const schedule::Pipeline& pipeline, const std::set<const schedule::Stage*>& free);

}  // namespace weft::autosched
