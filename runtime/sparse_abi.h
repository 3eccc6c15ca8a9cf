// The functions that generated code calls for sparse tensors. They are not for users.
// `ir/format.h` describes the levels, and the text that names a format.
#pragma once

#include <cstdint>

extern "C" {

struct weft_sparse;

/// Owns all that the functions below allocate, until the call that made it returns, or until its
/// prepared state is released. Several threads may use one at once. Every function that gives a
/// pointer gives null only when memory runs out, and has then recorded a message.
struct weft_rt_arena;

enum weft_rt_array { WEFT_RT_STARTS, WEFT_RT_COORDINATES, WEFT_RT_PRESENT, WEFT_RT_VALUES };

/// The arrays of one level. `level` is ignored for the values.
void* weft_rt_sparse_array(const weft_sparse* tensor, int32_t level, int32_t array);

/// The number of its values.
int64_t weft_rt_count_entries(const weft_sparse* tensor);

/// The first position of [begin, end) whose coordinate is at least `wanted`, or `end`.
int64_t weft_rt_search32(const int32_t* coordinates, int64_t begin, int64_t end, int64_t wanted);
int64_t weft_rt_search64(const int64_t* coordinates, int64_t begin, int64_t end, int64_t wanted);

/// The same, in time that is logarithmic in the distance from `begin`.
int64_t weft_rt_gallop32(const int32_t* coordinates, int64_t begin, int64_t end, int64_t wanted);
int64_t weft_rt_gallop64(const int64_t* coordinates, int64_t begin, int64_t end, int64_t wanted);

/// The position of a coordinate in a hash level, or -1. Both arguments may be anything.
int64_t weft_rt_hash_find(const weft_sparse* tensor, int32_t level, int64_t parent, int64_t wanted);

/// The entries of `source` in another format, one whose last level is not dense.
weft_sparse* weft_rt_convert(weft_rt_arena* arena, const weft_sparse* source, const char* format,
                             int32_t index_bits);

/// Rows of a matrix in bundles of like lengths. A bundle has a *step* for each entry of its longest
/// row, and a step has one entry of each row, or zeros. Arrays of no stated type have the matrix's.
struct weft_rt_bundles {
  int64_t tasks;                // Pieces of about WEFT_RT_BUNDLED_TASK entries.
  const int64_t* task_bundles;  // Where each starts among the bundles, and where the last ends.
  const int64_t* task_rows;     // The same in `lone_rows`.
  const int64_t* bundle_steps;  // The same for each bundle, among the steps.
  const int64_t* lone_rows;     // Those that are in no bundle.
  const void* rows;             // Those of each bundle.
  const void* lengths;          // Of the rows in bundles.
  const void* coordinates;      // By step.
  const void* values;
};

enum { WEFT_RT_BUNDLED_TASK = 4096 };

/// For the segments [begin, end) of level 1. Any that it does not have are among the lone rows.
const weft_rt_bundles* weft_rt_bundle_rows(weft_rt_arena* arena, const weft_sparse* matrix,
                                           int64_t begin, int64_t end, int32_t lanes,
                                           int32_t with_values);

/// A sparse tensor that is being computed. Entries come in fibers, runs in which only coordinate
/// `fiber_dimension` changes, from any threads and in any order. One that comes twice has the same
/// value both times. They cost least in the format's order.
struct weft_rt_assembly;

/// The calling thread's entries so far. It appends to them in place, and keeps `count` up to date
/// before its next call. Coordinates have the tensor's index type.
struct weft_rt_fiber {
  void* coordinates;
  void* values;
  int64_t count;
  int64_t capacity;
};

/// `fill` has the bytes of the value that pads dense levels and blocks, in its low bits.
weft_rt_assembly* weft_rt_start_assembly(weft_rt_arena* arena, const char* format,
                                         int32_t index_bits, int32_t value_bytes, uint64_t fill,
                                         const int64_t* shape, int32_t fiber_dimension);

/// Ends this thread's last fiber and starts another at `point`, which has a coordinate for each
/// dimension. An empty fiber leaves no trace.
weft_rt_fiber* weft_rt_open_fiber(weft_rt_assembly* assembly, const int64_t* point);

/// Makes room for at least one more entry, moving the arrays. Returns a status.
int32_t weft_rt_grow_fiber(weft_rt_fiber* fiber);

/// Puts the tensor together, and returns a status. With an `output`, the entry point hands the
/// arrays to that descriptor once the whole kernel has succeeded.
int32_t weft_rt_finish_assembly(weft_rt_assembly* assembly, weft_sparse* output);

/// The finished tensor, for the kernel to read.
const weft_sparse* weft_rt_assembled(const weft_rt_assembly* assembly);

/// Frees a temporary before its arena ends.
void weft_rt_discard_assembly(weft_rt_assembly* assembly);

/// Partial results under keys from 0 to `size`, few of which are touched. The arrays never move. A
/// key's slot is the key itself, unless `is_hashed`, which a very large size brings about.
struct weft_rt_workspace {
  uint8_t* is_touched;  // By slot. All 0 to begin with.
  void* values;         // By slot. Not initialized.
  int64_t* slots;       // The caller lists the slots that it touches. There is room for one more.
  int64_t* keys;        // After `weft_rt_drain_workspace`: the key of each of `slots`.
  int64_t is_hashed;
};

/// This thread's workspace number `which`, made or enlarged on first use. A size that overflowed is
/// passed as a negative number.
weft_rt_workspace* weft_rt_thread_workspace(weft_rt_arena* arena, int32_t which, int64_t size,
                                            int32_t value_bytes);

/// The slot of a key in a hashed workspace, or -1 if memory ran out.
int64_t weft_rt_workspace_slot(weft_rt_workspace* workspace, int64_t key);

/// Sorts the first `count` slots by key and forgets that they were touched. Their values stay.
void weft_rt_drain_workspace(weft_rt_workspace* workspace, int64_t count);

// The rest serves entry points, and goes with the last part of abi.h. Each returns a status.

struct weft_rt_operand;
struct weft_rt_state;

int32_t weft_rt_open_arena(weft_rt_arena** arena);

/// Hands over the sparse outputs if `status` is 0, frees the rest and returns `status`.
int32_t weft_rt_close_arena(weft_rt_arena* arena, int32_t status);

/// Leaves the arena to `*state` if `status` is 0, and otherwise closes it. Returns `status`.
int32_t weft_rt_keep_arena(weft_rt_state** state, weft_rt_arena* arena, int32_t status);

/// As `weft_rt_accept`. The operand's `data` is a descriptor in the arena, with indices of
/// `index_bits` and every `count` and `starts` set. An output's has no shape yet.
int32_t weft_rt_accept_sparse(weft_rt_operand* operands, int32_t position, weft_sparse* tensor,
                              const char* place, const char* name, uint32_t dtype, int32_t rank,
                              int32_t access, weft_rt_arena* arena, const char* format,
                              int32_t index_bits);

/// The same for a kernel that runs on a GPU. It reads no array, and leaves it to
/// `weft_rt_gpu_start` to change the width of indices. The starts of a root may stay null.
int32_t weft_rt_accept_sparse_on_gpu(weft_rt_operand* operands, int32_t position,
                                     weft_sparse* tensor, const char* place, const char* name,
                                     uint32_t dtype, int32_t rank, int32_t access,
                                     weft_rt_arena* arena, const char* format, int32_t index_bits);

/// Checks the shape that has been stored in an output's operand, and any that the caller gave.
int32_t weft_rt_check_result(const weft_rt_operand* operands, int32_t position);
}
