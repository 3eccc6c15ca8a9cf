// Finding an entry of a sparse tensor, level by level.
//
// A dense or bitmap level is plain arithmetic. Any other is a Position node, which means "search
// these coordinates" and is right wherever it stands. `iteration.h` then replaces the searches that
// a loop makes in order by a walk along the coordinates.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ir/format.h"
#include "ir/loop.h"

namespace weft::codegen {

/// A Position node, taken apart. Its operands guard themselves, so it can be evaluated anywhere
/// that they are in scope; to keep it so, the simplifier leaves it alone.
struct Search {
  enum class Kind : uint8_t {
    Unique,    // The position of the coordinate.
    Hashed,    // The same, in a level that has a table.
    RunBegin,  // The first position of a coordinate that may repeat.
    RunEnd,    // The position after its last, if it has any.
  };

  Kind kind = Kind::Unique;
  ir::Symbol coordinates;
  ir::Expr begin;
  ir::Expr end;
  ir::Expr wanted;
  ir::Expr extent;                  // No coordinate reaches this.
  ir::Expr positions;               // In the whole level.
  std::vector<ir::Expr> table_key;  // Hashed: the tensor, the level and the parent's position.

  static Search of(const ir::Expr& position);
  ir::Expr node() const;

  /// The value of the node, by a search of its own.
  ir::Expr evaluated() const;
};

/// Whether a position, or a variable that holds one, is that of a stored entry.
ir::Expr is_found(const ir::Expr& position);

/// The arrays of one sparse tensor, as variables.
class SparseArrays {
 public:
  /// Declares the variables at the end of `block`.
  SparseArrays(const ir::Symbol& tensor, ir::Expr descriptor, const ir::Format& format,
               const std::vector<ir::Expr>& shape, bool is_on_gpu, ir::Block& block);

  struct Entry {
    ir::Expr is_stored;
    ir::Expr position;  // Means nothing unless it is stored.
  };

  /// Follows the first `depth` levels, or all of them for 0. The subscripts may be anything.
  Entry locate(const std::vector<ir::Expr>& subscripts, size_t depth = 0) const;

  const ir::Expr& descriptor() const { return descriptor_; }
  const ir::Symbol& values() const { return values_; }

 private:
  struct Level {
    ir::LevelFormat format;
    ir::Expr extent;
    ir::Expr positions;
    ir::Symbol starts;  // None at the root of a tensor on a GPU.
    ir::Symbol coordinates;
    ir::Symbol present;
    bool has_table = false;  // On a GPU the level is searched instead.
  };

  ir::Expr descriptor_;
  std::vector<ir::Expr> shape_;
  std::vector<Level> levels_;
  ir::Symbol values_;
};

/// The part of an index that is its coordinate in a level.
ir::Expr part_of(const ir::Expr& index, const ir::LevelFormat& level);

/// Makes `array` a buffer: the `weft_rt_array` of that number, in a level of a tensor.
ir::Stmt bind_sparse_array(const ir::Symbol& array, const ir::Expr& descriptor, size_t level,
                           int which);

/// An array of a sparse tensor, which nothing writes. The values come after the last level.
struct SparseArray {
  ir::Expr descriptor;
  int64_t level = 0;
  int64_t which = 0;
};

/// From the value that such a statement binds.
std::optional<SparseArray> as_sparse_array(const ir::Expr& value);

/// `A` for `A_coordinates1`.
std::string matrix_name(const ir::Symbol& array);

}  // namespace weft::codegen
