// One way to run a nest. Every plan has the same shape, in which any loop may be missing:
//
//   for each block of the elements          the tasks, if it is parallel
//     for each block of the reduction
//       for each tile of the block's elements
//         for each step of the block's reduction
//           the tile                        unrolled, and one axis in lanes
//
// A matrix product, a sum of columns, a transpose and a stencil differ only in the numbers.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "autosched/nest/nest.h"

namespace weft::autosched {

enum class Packing : uint8_t { None, EachBlock, Whole };

/// A count for each axis of a nest.
using Counts = std::vector<int64_t>;

struct Plan {
  std::optional<size_t> vector;  // The axis with the lanes.
  Counts tile;
  Counts block;                  // A multiple of the tile, or at least the extent for no blocks.
  std::vector<Packing> packing;  // By operand.
  /// A reduction axis whose unrolled copies are far apart, so that each reads a stream of its own.
  std::optional<size_t> spread;
  bool is_parallel = false;
  double cycles = 0;  // What the model expects.
};

Counts extents_of(const Nest& nest);

/// The axes that are not pinned and do not reduce, in the order in which a plan nests them.
std::vector<size_t> element_axes(const Nest& nest, const Plan& plan);
std::vector<size_t> reduction_axes(const Nest& nest);

/// Whether the plan has a loop over the blocks of an axis.
bool has_blocks(const Nest& nest, const Plan& plan, size_t axis);

/// Whether the last vector of a row moves back to be whole, where it would otherwise be masked.
bool shifts_last_vector(const Nest& nest, const Plan& plan);

}  // namespace weft::autosched
