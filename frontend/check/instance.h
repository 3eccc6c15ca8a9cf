// Says the statements of a callee in the terms of its caller.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "ir/program.h"
#include "ir/traverse.h"

namespace weft::frontend {

/// Where the caller keeps a tensor of the callee.
struct Place {
  ir::Symbol tensor;
  /// The subscripts before the callee's own. If the callee writes the tensor, they are plain
  /// mapped indices.
  std::vector<ir::Expr> leading;
  int version = 0;  // What the callee counts as version 0.
};

/// What the names of a callee stand for in one call.
struct Instance {
  const ir::Program& caller;
  std::shared_ptr<const ir::Location> call;
  std::vector<ir::Symbol> mapped;  // The indices for each value of which the call is made.
  ir::Substitution values;         // Of sizes and scalar inputs.
  std::map<ir::Symbol, Place> places;
  std::function<ir::Expr(const ir::Symbol&)> extent_of;  // A mapped index.
  std::function<std::string(const std::string&)> index_name;

  /// The same position, as reached through this call.
  ir::Location locate(ir::Location location) const;

  /// Anything that uses none of the callee's indices.
  ir::Expr translate(const ir::Expr& expr) const;
  ir::Requirement translate(ir::Requirement requirement) const;

  /// Gains the mapped indices of the tensors that it writes. All of its indices are new.
  ir::Statement translate(ir::Statement statement) const;
};

}  // namespace weft::frontend
