// For `bundle`: gives each lane of a vector its own row of a `const` matrix.
//
// The prepare step groups rows of like lengths and interleaves their entries. A walk then takes
// whole vectors, however short the rows are, and has one end to predict for all of them. Each row
// keeps the order of its entries.
#pragma once

#include "codegen/lower/prepare_step.h"
#include "ir/loop.h"

namespace weft::codegen {

/// Takes loops over entries. A loop that asks for bundles stays an ordinary parallel one unless its
/// body walks just its own row, whole, and meanwhile changes only variables of its own.
ir::Block bundle_rows(ir::Block block, PrepareStep& prepare_step);

}  // namespace weft::codegen
