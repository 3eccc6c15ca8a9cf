// What the host and the device code in `device/` agree on. Its declarations are pasted in front
// of that code, so it includes nothing.
//
// The kernels learn the widths of indices and values at run time, so one module serves every
// tensor.
#pragma once

/// X(name) for each kernel, in the order of their image.
#define WEFT_SPARSE_KERNELS(X) \
  X(weft_sum_tiles)            \
  X(weft_scan_tiles)           \
  X(weft_survey_keys)          \
  X(weft_pack_keys)            \
  X(weft_count_digits)         \
  X(weft_move_by_digit)        \
  X(weft_gather)               \
  X(weft_mark_run_ends)        \
  X(weft_scatter_runs)         \
  X(weft_combine_runs)         \
  X(weft_place_in_full_level)  \
  X(weft_find_starts)          \
  X(weft_climb)                \
  X(weft_list_stored)

namespace weft::runtime::gpu {

constexpr int block_threads = 128;
constexpr int items_per_thread = 16;
constexpr int tile_items = block_threads * items_per_thread;  // What a block scans or sorts.
constexpr int digit_bits = 5;
constexpr int digits = 1 << digit_bits;

// The dynamic shared memory of a kernel that scans or counts, and of the one that sorts a tile.
constexpr int scan_shared_bytes = 128;
constexpr int padded_counters = (digits + 1) * block_threads;
constexpr int sort_shared_bytes = scan_shared_bytes + 4 * padded_counters + 2 * tile_items;

/// What a column of unsigned numbers holds: an array, or a stand-in for one that takes no memory.
/// What is written to a stand-in is dropped.
struct Elements {
  static constexpr long long constant = 0;   // Each is `value`.
  static constexpr long long counting = -1;  // Each is its own position.

  long long bytes;  // Of one, or one of the two above.
  unsigned long long value;
};

/// What `weft_survey_keys` finds out about one level of a list of entries.
enum Finding : int {
  coordinate_bits,  // The `or` of all.
  falls,            // The list does not ascend by the levels from this one on.
  repeats,          // Two neighbours agree in all of those.
  findings,
};

enum class Combine : int { Nothing, Add, Multiply, Min, Max, And, Or };
enum class Number : int { Signed, Unsigned, Float, BrainFloat };

struct LevelShape {
  long long parents;
  long long full_extent;  // 0 unless it is dense or a bitmap.
  long long scale;        // What one step of its coordinate adds to the index.
  long long dimension_extent;
  bool is_singleton;
};

}  // namespace weft::runtime::gpu
