// Recognizes a reduction whose operands each serve many results, and chooses its tiles by a model.
#pragma once

#include <optional>
#include <vector>

#include "autosched/gpu/staging.h"

namespace weft::autosched::gpu {

/// The element axes of a product that are in neither list count independent products.
struct Product {
  Axes rows;     // Some operand is the same along all of them,
  Axes columns;  // and another along these, which end with the result's contiguous axis.
  Axes depth;    // The reducing axes, with a contiguous one last.
  std::vector<const Operand*> factors;  // What the reducing axes move.
};

/// Nothing unless there are enough rows, columns and terms to repay a tile.
std::optional<Product> find_product(const Nest& nest);

struct ProductTile {
  /// For the rows and then the columns. On tensor cores a "thread" is a warp, and a run a fragment.
  Cuts cuts;
  size_t row_cuts = 0;
  std::vector<int64_t> counts;  // By axis: the values that a block takes between two barriers.
  std::vector<Staging> stagings;
  int64_t threads = 0;
  int64_t fragment_depth = 0;  // Not 0 on tensor cores.
  bool is_double_buffered = false;
  double blocks = 0;
  double cycles = 0;
};

/// The best few, best first; none if nothing fits. With `is_read_in_block`, another stage of the
/// same block reads the results.
std::vector<ProductTile> ranked_tiles(const Model& model, const Task& task, const Product& product,
                                      bool is_read_in_block = false);

}  // namespace weft::autosched::gpu
