// Walking and appending are sequential, so a loop around them cannot always run as it was asked to.
#pragma once

#include "ir/loop.h"

namespace weft::codegen {

/// Makes serial each vectorized, parallel or unrolled loop whose body needs that. Running the
/// iterations in order is always one of the ways in which such a loop may run, unless it is over
/// the threads of a block. Those are left alone.
ir::Block serialize_where_needed(ir::Block block);

}  // namespace weft::codegen
