// The operators as the text language imports them.
#pragma once

#include <string>

#include "frontend/parse/parse.h"

namespace weft::ops {

/// A `frontend::Library`.
std::string text_of(const std::string& name);

/// As `frontend::parse_file`, for a file that may import the operators.
frontend::SourceUnit parse_file(const std::string& path);

}  // namespace weft::ops
