// What a statement evaluates, reads and writes.
#pragma once

#include <set>
#include <vector>

#include <functional>
#include <map>
#include "ir/program.h"

namespace weft::frontend {

/// Every expression of `statement`, those inside a block too. An update's target is left out, but
/// not its subscripts.
std::vector<ir::Expr> expressions_of(const ir::Statement& statement);
void for_each_expr(ir::Statement& statement, const std::function<void(ir::Expr&)>& visit);

/// The accesses in `expr`, in reading order. One to a padded view gives an access to its source
/// instead, and its value too if that is an access.
std::vector<ir::Expr> reads_of(const ir::Program& program, const ir::Expr& expr);

/// The tensors that `statement` defines or updates.
std::set<ir::Symbol> written_by(const ir::Statement& statement);

/// The last version of each tensor that has updates.
std::map<ir::Symbol, int> count_updates(const ir::Program& program);

}  // namespace weft::frontend
