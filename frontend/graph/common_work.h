// Common-subexpression elimination, for the work that the back end cannot share by itself: whole
// definitions and reductions. They count as equal whatever their indices' names and order.
#pragma once

#include <set>
#include <unordered_map>
#include <vector>

#include "frontend/graph/shapes.h"
#include "ir/program.h"

namespace weft::frontend {

class CommonWork {
 public:
  CommonWork(const ir::Program& program, Shapes& shapes);

  /// Offers a definition, which has no updates, to those after it.
  void remember(const ir::Definition& definition);

  /// A read of a remembered tensor that has the value of `definition` wherever that is needed, or
  /// nothing.
  ir::Expr equal_to(const ir::Definition& definition);

  /// `value` with reads for the reductions that are remembered definitions, and with one copy of
  /// each of the others. It stays as it is if that would renumber those that are left.
  ir::Expr with_shared_reductions(const ir::Expr& value);

 private:
  /// An expression over standard indices, which stand for its own in order of appearance.
  struct Pattern {
    ir::Expr expr;
    std::vector<ir::Symbol> indices;
  };
  struct Known {
    ir::Symbol tensor;
    std::vector<size_t> places;  // Of each of its indices, among those of the pattern.
  };

  Pattern pattern_of(const ir::Expr& expr);
  ir::Expr read_of_known(const Pattern& pattern) const;
  bool is_bounded_function(const ir::Symbol& tensor);

  const ir::Program& program_;
  Shapes& shapes_;
  std::set<ir::Symbol> sizes_;
  std::vector<ir::Symbol> standard_indices_;
  std::unordered_map<ir::Expr, Known, ir::ExprHash> known_;
};

}  // namespace weft::frontend
