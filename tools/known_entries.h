// Tells the compiler what the `const` sparse matrices of a call hold.
#pragma once

#include <map>
#include <memory>

#include "ir/program.h"
#include "runtime/io/sparse_array.h"

namespace weft::tools {

/// Null unless it is in rows or in columns, and so small that code could hold it.
std::shared_ptr<const ir::KnownEntries> known_entries_of(const weft_sparse& matrix);

/// The sizes of those matrices have to be fixed in `program`.
ir::Program with_entries_of(const std::map<ir::Symbol, io::SparseArray>& inputs,
                            ir::Program program);

}  // namespace weft::tools
