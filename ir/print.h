// Expressions and loops as text for people. It is not read back.
#pragma once

#include <string>

#include "ir/expr.h"
#include "ir/loop.h"

namespace weft::ir {

/// A very large expression is cut short with `...`.
std::string to_string(const Expr& expr);
std::string to_string(const Block& block);
std::string to_string(const Module& module);

}  // namespace weft::ir
