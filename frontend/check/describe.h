// How messages show expressions.
#pragma once

#include <string>

#include "ir/expr.h"

namespace weft::frontend {

/// `expr` between backquotes and close to how it was written, or abridged if it is long.
std::string describe(const ir::Expr& expr);

/// "1 index", "2 indices".
std::string counted(size_t count, const std::string& one, const std::string& many);

}  // namespace weft::frontend
