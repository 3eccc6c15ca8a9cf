// A range such as `t in start[i]..stop[i]` over 64-bit data may lie where no loop index can go.
#pragma once

#include "schedule/stage.h"

namespace weft::schedule {

/// Makes such a range count from 0, and adds its start wherever its index is used. A range whose
/// index is sure to subscript a tensor is near enough, and stays as it is. The stages are inlined,
/// and not yet in index form.
void rebase_far_ranges(Pipeline& pipeline);

}  // namespace weft::schedule
