// Syntax to text. Parsing the text gives the same tree, source positions apart.
#pragma once

#include <string>

#include "ir/syntax.h"

namespace weft::syntax {

/// On one line, with only the brackets that are needed, and floats that read back exactly.
std::string to_string(const Expr& expr);

/// The same, cut short after about a line: for messages. Its cost is bounded however large the
/// tree under a shared node is.
std::string excerpt(const Expr& expr);

/// `kernel name(...) -> (...) { ... }`, one statement a line, with a final line end. The kernels
/// that it calls come before it, so the text needs no other file.
std::string to_string(const Kernel& kernel);

}  // namespace weft::syntax
