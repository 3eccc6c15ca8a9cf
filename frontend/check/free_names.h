// The names that a written expression uses and does not bind.
#pragma once

#include <unordered_map>
#include <vector>

#include "ir/syntax.h"

namespace weft::frontend {

/// Looks at each node once, however often it is shared. Since this is the first thing to walk an
/// expression, it also refuses one that is too deep or malformed, and the rest may recurse freely.
class FreeNames {
 public:
  /// The first occurrence of each bare name, in reading order. Subscripted names do not count.
  const std::vector<const syntax::Node*>& of(const syntax::Expr& expr, const ir::Location& owner);

 private:
  struct Summary {
    std::vector<const syntax::Node*> names;
    int height = 1;
  };

  const Summary& summarize(const syntax::Expr& expr, const ir::Location& owner, int depth);

  std::unordered_map<const syntax::Node*, Summary> summaries_;
};

}  // namespace weft::frontend
