// Windows that slide over an operand, as those of convolution and pooling do.
#pragma once

#include "autosched/base/chain_writer.h"
#include "autosched/nest/plan.h"

namespace weft::autosched {

/// Fills in `Axis::window`, from the `Operand::windows`.
void find_windows(Nest& nest);

/// The part of an operand's reads in one tile that are distinct. Neighbours in a tile share the
/// rest, if their taps are unrolled.
double unshared_reads(const Operand& operand, const Plan& plan);

/// How many values are then held from one tap to the next, for each of the tile's other reads.
double held_for_neighbours(const Operand& operand, const Plan& plan);

/// Whether padding cuts short the tiles at the ends of an axis. Each of those gets code of its own,
/// provided that the axis has no blocks.
bool has_padded_tiles(const Nest& nest, const Plan& plan, size_t axis);

/// Whether padding trims an axis of the reduction by what lies outside the tile, so that it is
/// better left a loop.
bool is_trimmed_whole(const Nest& nest, const Plan& plan, size_t axis);

/// The elements of a large image that the next tile along a row is the first to read. A tile whose
/// lanes cross channels reads too many short runs for the processor to foresee them.
std::vector<ChainWriter::Element> next_pixels(const Nest& nest, const Plan& plan,
                                              const Machine& machine);

}  // namespace weft::autosched
