// Products in tiles: operands go through shared memory, and results stay in registers.
#pragma once

#include "autosched/gpu/product_tiles.h"

namespace weft::autosched::gpu {

/// The task is a product, for which some tile fits. Gives the cuts of its results.
Cuts write_product(Draft& draft, const Task& task);

/// Runs a product inside the blocks of the one stage that reads it, element by element. `axes` has,
/// for each index of the product, the reader's that it stands for. Gives whether a tile fits.
bool write_product_with_epilogue(Draft& draft, const Task& task, const Task& reader,
                                 const Axes& axes);

}  // namespace weft::autosched::gpu
