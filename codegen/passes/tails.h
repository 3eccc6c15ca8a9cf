// What is known of how far a vectorized or unrolled loop runs when it stops short.
#pragma once

#include <cstdint>
#include <optional>

#include "ir/loop.h"

namespace weft::codegen {

/// The one count, other than none and all, that a loop from 0 can have. There is one if a known
/// extent was split into whole tiles.
std::optional<int64_t> only_tail(const ir::For& loop);

}  // namespace weft::codegen
