// The stated limits on programs and schedules. Input past one is refused with a message.
#pragma once

#include <cstdint>

namespace weft::ir {

constexpr int max_rank = 16;                 // Dimensions of a tensor.
constexpr int max_nesting = 256;             // Brackets, conditions, blocks.
constexpr int max_expression_depth = 2048;   // Operators on one path, as in a + b + ...
constexpr int max_loops = 64;                // Loops of one stage.
constexpr int max_lanes = 256;               // Of one vectorized loop.
constexpr int max_unroll = 1024;             // Copies of one statement.
constexpr int max_call_depth = 32;           // Calls inside calls, and imports inside imports.
constexpr int max_called_statements = 4096;  // That the calls of one kernel bring into it.
constexpr int64_t max_split_factor = int64_t{1} << 31;
constexpr int64_t max_extent = int64_t{1} << 46;  // Of one dimension, and of any size.
constexpr int64_t max_block_extent = 1 << 15;     // Of one side of a `bsr` block.

/// A buffer that is larger, or not of constant size, is scratch memory.
constexpr int64_t max_stack_buffer_bytes = 32 << 10;

}  // namespace weft::ir
