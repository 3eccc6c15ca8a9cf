// How a sparse tensor is stored: a tree with one level for each dimension, or two for one that is
// cut into blocks. A node of a level is a *position*; the positions of the last level number the
// values. The root is position 0.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/type.h"

namespace weft::ir {

/// How a level finds the children of position `p` of the level above it.
enum class LevelKind : uint8_t {
  Dense,       // Coordinate `c` is position `p * extent + c`.
  Compressed,  // Positions `starts[p]..starts[p + 1]`, whose `coordinates` ascend.
  Singleton,   // Position `p` itself. The level above repeats its coordinate for each child.
  Bitmap,      // As Dense, where the byte `present[p * extent + c]` is not 0.
  Hash,        // As Compressed, with a table that finds a coordinate in constant time.
};

/// Which part of its dimension's index a level holds.
enum class IndexPart : uint8_t { Whole, Block, WithinBlock };

struct LevelFormat {
  LevelKind kind = LevelKind::Dense;
  int dimension = 0;
  IndexPart part = IndexPart::Whole;
  int64_t block = 1;  // The part is `i // block` or `i % block`. The last block may be cut short.

  bool operator==(const LevelFormat&) const = default;
};

struct Format {
  std::vector<LevelFormat> levels;  // Outermost first. A Singleton follows a Compressed or another.
  Scalar index_type = Scalar::I32;  // Of starts and coordinates: I32 or I64.

  bool operator==(const Format&) const = default;
};

/// The levels as the runtime reads them, with spaces between: a letter of `dcsbh` for the kind and
/// the dimension, then `/n` or `%n` for a part. `bsr(2, 4)` is "d0/2 c1/4 d0%2 d1%4".
std::string encoded(const Format& format);

}  // namespace weft::ir
