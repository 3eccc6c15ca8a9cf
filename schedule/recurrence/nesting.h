// Places the members of a recurrence inside the loops of their leaders, no further in than their
// dependences require. So work that an inner loop does not carry stays outside it.
#pragma once

#include "schedule/recurrence/plain_order.h"

namespace weft::schedule {

/// Gives each member its site, links and span, and puts the recurrence's stages in the order in
/// which they run. The loops are finished, and the sites of other stages resolved. Whether the
/// result is valid is for `order_check.h` to say.
void nest_members(Pipeline& pipeline, const Knot& whole, const Claims& claims, IndexSets& sets);

}  // namespace weft::schedule
