// The table of a hash level. The children of a position, `starts[p]..starts[p + 1]`, have twice as
// many cells to themselves, at twice those places, so looking up a row stays within a few lines.
#pragma once

#include <weft/sparse.h>

#include "runtime/sparse/levels.h"

namespace weft::runtime {

/// For a level whose starts and coordinates are complete. False if memory ran out.
bool build_hash_table(weft_sparse& tensor, int number, Storage& storage);

}  // namespace weft::runtime
