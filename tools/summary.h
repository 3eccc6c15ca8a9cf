// One line about a result that goes to no file: its elements if they are few, or else statistics.
#pragma once

#include <string>

#include "ir/program.h"
#include "runtime/io/entries.h"

namespace weft::tools {

std::string summary(const ir::Symbol& result, const io::Array& array);

/// Speaks only of the entries that the sparse `result` stores.
std::string summary(const ir::Tensor& result, const io::Entries& entries);

}  // namespace weft::tools
