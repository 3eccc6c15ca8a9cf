// The part of an entry point that binds the sizes and checks everything that depends on them.
#pragma once

#include <map>
#include <set>

#include "ir/loop.h"
#include "ir/program.h"

namespace weft::codegen {

struct SizeChecks {
  ir::Block statements;
  std::set<ir::Symbol> variables;  // The sizes and scalars that are known after them.
};

/// `shapes` gives the buffer of extents of each tensor that is at hand, and `scalars` the scalars
/// that are already variables. Whatever needs anything else is left out, so the prepare step checks
/// what it can. The extents are known to be between 0 and `max_extent`.
SizeChecks check_sizes(const ir::Program& program, const std::map<ir::Symbol, ir::Symbol>& shapes,
                       const std::set<ir::Symbol>& scalars);

}  // namespace weft::codegen
