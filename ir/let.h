// Naming a value in a block that is being written.
#pragma once

#include <string>

#include "ir/loop.h"

namespace weft::ir {

/// Binds a new variable to `value` at the end of `block`, and gives it.
inline Expr named(const std::string& name, const Expr& value, Block& block) {
  const Symbol symbol(name, value.type());
  block.push_back({Let{symbol, value}});
  return var(symbol);
}

}  // namespace weft::ir
