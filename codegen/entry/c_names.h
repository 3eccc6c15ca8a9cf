// What a kernel's functions are called in C, and whether C allows that.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "codegen/entry/entry.h"
#include "ir/program.h"

namespace weft::codegen {

EntryNames c_names(const ir::Program& program);

/// Why those names cannot be used, as a clause, or nothing if they can.
std::optional<std::string> c_name_conflict(const ir::Program& program);

bool is_identifier(std::string_view name);
/// A keyword, or a macro or type of the standard headers.
bool is_taken_in_c(std::string_view name);
/// It starts as the names of the compiler or of Weft's runtime do.
bool is_reserved_in_c(std::string_view name);

}  // namespace weft::codegen
