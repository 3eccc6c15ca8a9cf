// Which stored entries a loop has to visit.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "codegen/sparse/levels.h"
#include "ir/loop.h"

namespace weft::codegen {

/// A search that a loop makes in one segment of coordinates, for `(index + offset) // block`.
struct Iterator {
  ir::Expr node;
  Search search;
  ir::Expr offset;
  int64_t block = 1;
};

/// A union or intersection of iterators, or everything.
struct Support {
  enum class Kind : uint8_t { Everything, Entries, Union, Intersection };

  Kind kind = Kind::Everything;
  size_t iterator = 0;  // For Entries.
  std::vector<Support> parts;

  static Support join(Kind kind, Support a, Support b);

  /// The iterators in it, each once.
  std::set<size_t> iterators() const;
  /// Those that have an entry at every point of it.
  std::set<size_t> required() const;

  /// Its value when `leaf` gives that of each iterator, `both` of an intersection and `any` of a
  /// union. It is not everything.
  template <typename Leaf, typename Both, typename Any>
  ir::Expr fold(const Leaf& leaf, const Both& both, const Any& any) const {
    if (kind == Kind::Entries) {
      return leaf(iterator);
    }
    const ir::Expr a = parts[0].fold(leaf, both, any);
    const ir::Expr b = parts[1].fold(leaf, both, any);
    return kind == Kind::Intersection ? both(a, b) : any(a, b);
  }
};

/// The loop's index, and all that its body declares or writes.
std::set<ir::Symbol> symbols_inside(const ir::For& loop);

bool uses_any(const ir::Expr& expr, const std::set<ir::Symbol>& symbols);

std::vector<Iterator> iterators_of(const ir::For& loop);

/// Outside this, the body of a loop does nothing.
Support support_of(const ir::Block& body, const std::vector<Iterator>& iterators);

/// The one loop that a block runs, perhaps under conditions, if it does nothing else.
ir::For* only_loop_in(ir::Block& block);

}  // namespace weft::codegen
