// Finds the buffers of a team in which each thread reads only what it wrote.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "ir/loop.h"

namespace weft::codegen::cuda {

/// One thread's part of such a buffer.
struct OwnPart {
  int64_t size = 0;
  bool has_constant_indices = false;  // Once loops are unrolled, as registers need.
};

/// `scope` holds all accesses to `buffer`, which has `size` elements. Nothing unless the index of
/// an element shows which thread writes it, and the same thread reads it.
std::optional<OwnPart> find_own_part(std::span<const ir::Stmt> scope, const ir::Symbol& buffer,
                                     int64_t size);

/// Makes the accesses index that part.
void index_own_part(std::span<ir::Stmt> scope, const ir::Symbol& buffer);

}  // namespace weft::codegen::cuda
