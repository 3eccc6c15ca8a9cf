// The range of an index that was written without bounds.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "ir/program.h"

namespace weft::frontend {

/// How directly an access implies an extent. Only the best evidence for an index counts.
enum class Evidence : uint8_t {
  Declared,   // The index alone subscripts a declared dimension.
  Temporary,  // It subscripts a dimension of a function whose definition implies an extent.
  Guarded,    // Either of those, under a `where` or a condition on arithmetic with the index.
  None,       // Under a condition that compares the index itself.
};

/// An expression in which an index occurs, and the `where` that guards it, if any.
struct Use {
  ir::Expr expr;
  ir::Expr where;
};

/// Unless `program` already has one with that condition.
void add_requirement(ir::Program& program, ir::Requirement requirement);

class Extents {
 public:
  /// Requirements that extents agree are added to `program`.
  explicit Extents(ir::Program& program) : program_(program) {}

  /// The extent that `uses` imply for `index`; empty if they imply none.
  ir::Expr of(const ir::Symbol& index, const std::vector<Use>& uses, const ir::Location& location);

  /// Records what the definition of a function implies for its dimensions.
  void learn(const ir::Definition& definition);
  /// The same for a function whose first indices have these uses, and whose other dimensions are
  /// known to have `shape`.
  void learn(const ir::Symbol& function, const std::vector<ir::Symbol>& indices,
             const std::vector<Use>& uses, const std::vector<ir::Expr>& shape);

 private:
  struct Dimension {
    ir::Expr extent;
    ir::Symbol tensor;
    size_t position = 0;
  };
  class Search;

  void require_agreement(const ir::Symbol& index, const Dimension& first, const Dimension& other,
                         const ir::Location& location);

  ir::Program& program_;
  std::map<ir::Symbol, std::vector<std::vector<Dimension>>> implied_;
};

}  // namespace weft::frontend
