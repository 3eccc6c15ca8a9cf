// How far each read of a temporary can reach, measured from the reader's indices and from counts.
#pragma once

#include <optional>
#include <vector>

#include <map>
#include <utility>
#include "ir/program.h"

namespace weft::frontend {

/// For the dimensions whose steps do not start at 0, where they do. A cache that starts with `P`
/// entries has step 0 at `P`. Subscripts and indices are measured from there.
using Origins = std::map<std::pair<ir::Symbol, size_t>, ir::Expr>;
Origins find_origins(const ir::Program& program);

/// One subscript of one access.
struct StepRead {
  /// The subscript is at most `offset` past index `dimension` of the reader.
  struct PastIndex {
    size_t dimension = 0;
    int64_t offset = 0;
    bool is_exact = false;
  };

  ir::Symbol reader;  // Empty if all of its points are needed.
  ir::Symbol source;
  size_t dimension = 0;
  /// For each dimension of the reader, one of the source that its index subscripts by itself.
  std::vector<std::optional<size_t>> passed_on;
  std::vector<PastIndex> past_indices;
  std::vector<ir::Pace> past_counts;  // One without counts stands for a constant bound.
};

/// Those that results and checks need, of the temporaries that are computed only where they are
/// read.
std::vector<StepRead> find_step_reads(const ir::Program& program);

}  // namespace weft::frontend
