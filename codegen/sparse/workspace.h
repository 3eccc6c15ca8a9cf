// Totals for the few elements, out of very many, that a reduction scatters its terms to.
#pragma once

#include <functional>
#include <vector>

#include "ir/loop.h"

namespace weft::codegen {

/// Each thread has its own, which it leaves clean, so using one costs only what is touched.
class Workspace {
 public:
  /// Declares it at the end of `block`, with a key for each element of an array of these extents.
  /// `number` tells it from the others that the kernel uses.
  Workspace(const ir::Symbol& tensor, ir::Type type, const std::vector<ir::Expr>& extents,
            int number, const ir::Expr& arena, ir::Block& block);

  /// Replaces the total at `key`, or `identity` if there is none yet, by what `next` makes of it.
  ir::Block update(const ir::Expr& key, const ir::Expr& identity,
                   const std::function<ir::Expr(const ir::Expr&)>& next) const;

  /// Runs `body` on each key that was touched and its total, in ascending order.
  ir::Block drain(const std::function<ir::Block(const ir::Expr&, const ir::Expr&)>& body) const;

 private:
  ir::Symbol record_;
  ir::Symbol is_touched_;
  ir::Symbol values_;
  ir::Symbol slots_;
  ir::Symbol is_hashed_;
  ir::Symbol count_;
};

}  // namespace weft::codegen
