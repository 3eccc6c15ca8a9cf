// The part of some code that its results need.
#pragma once

#include <set>

#include "ir/loop.h"

namespace weft::codegen {

/// The buffer or variable that a Store or an Assign writes, or nothing.
ir::Symbol written_symbol(const ir::Stmt& stmt);

/// Leaves out all that leads neither to a write of something declared outside `block`, nor to a
/// call that is made for its effect, nor to the `wanted` variables.
ir::Block slice(ir::Block block, std::set<ir::Symbol> wanted = {});

}  // namespace weft::codegen
