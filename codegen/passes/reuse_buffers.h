// Lets a buffer take over the memory of one that is no longer used.
#pragma once

#include <cstdint>
#include <map>

#include "ir/loop.h"

namespace weft::codegen {

/// So small a buffer may be meant for registers. It is always on the stack, and shares nothing.
constexpr int64_t register_file_bytes = 2 << 10;

/// For a buffer, the earlier one of its block whose memory it takes.
using Replacements = std::map<ir::Symbol, ir::Symbol>;

/// Sizes need not be known or equal, since memory that is taken over grows if it must.
Replacements reuse_buffers(const ir::Block& block);

}  // namespace weft::codegen
