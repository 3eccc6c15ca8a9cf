// The functions that the host code of a GPU kernel calls to make sparse tensors. They are not for
// users, and go with `runtime/gpu_abi.h` and `runtime/sparse_abi.h`.
//
// None needs its result tested. A failure sticks to the call, so later launches do nothing; counts
// are then 0, and tensors are empty.
#pragma once

#include <cstdint>

extern "C" {

struct weft_rt_arena;
struct weft_sparse;

/// The positions of a level, with no need to read the device's memory.
int64_t weft_rt_sparse_count(const weft_sparse* tensor, int32_t level);

/// `pieces` 64-bit zeros on the device, for a kernel to put counts in. They last until the call
/// ends.
void* weft_rt_gpu_counts(weft_rt_arena* arena, int64_t pieces);

/// Replaces each count by the sum of those before it. Waits, and gives the sum of all.
int64_t weft_rt_gpu_scan(weft_rt_arena* arena, void* counts, int64_t pieces);

/// A tensor that is being computed, as entries in any order. One that comes twice has the same
/// value both times. They cost least in the format's order.
struct weft_rt_list;

/// `dtype` holds the bytes of a `weft_dtype`, and `fill` those of the value that pads full levels.
weft_rt_list* weft_rt_gpu_start_list(weft_rt_arena* arena, const char* format, int32_t index_bits,
                                     uint32_t dtype, uint64_t fill, const int64_t* shape);

/// A list of terms, of which those with the same coordinates are combined in order by a `Combine`.
/// Its format is a dense level, a compressed one and singletons, with 64-bit indices.
weft_rt_list* weft_rt_gpu_start_totals(weft_rt_arena* arena, int32_t levels, uint32_t dtype,
                                       int32_t combine);

/// Makes room for more entries, and gives for how many. Only for terms can that be less than
/// `count`.
int64_t weft_rt_gpu_extend(weft_rt_list* list, int64_t count);

/// Where those entries' coordinates in a level go, or for the level after the last, their values.
void* weft_rt_gpu_new_entries(weft_rt_list* list, int32_t level);

/// These build the tensor, and return a status. With an `output`, the entry point hands the arrays
/// to that descriptor once the whole kernel has succeeded. `rows` is the extent of the first level.
int32_t weft_rt_gpu_finish_list(weft_rt_list* list, weft_sparse* output);
int32_t weft_rt_gpu_finish_totals(weft_rt_list* list, int64_t rows);

/// The finished tensor, for the kernel to read.
const weft_sparse* weft_rt_gpu_listed(const weft_rt_list* list);

/// The entries of `source` in another format.
const weft_sparse* weft_rt_gpu_convert(weft_rt_arena* arena, const weft_sparse* source,
                                       const char* format, int32_t index_bits, uint64_t fill);
}
