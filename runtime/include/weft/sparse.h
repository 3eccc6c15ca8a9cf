/* Sparse tensors in the caller's memory, and those that kernels return. */
#ifndef WEFT_SPARSE_H
#define WEFT_SPARSE_H

#include <stdint.h>

#include <weft/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { WEFT_MAX_LEVELS = 16 };

/* A sparse tensor is a tree of levels. The nodes of a level are numbered by their *positions*, and
 * the root is position 0. The kind says where the children of position `p` above are. */
enum weft_level_kind {
  WEFT_DENSE = 0,      /* Coordinate `c` is at `p * extent + c`. */
  WEFT_COMPRESSED = 1, /* From `starts[p]` up to `starts[p + 1]`, with ascending `coordinates`. */
  WEFT_SINGLETON = 2,  /* At `p`. The level above repeats its coordinate for each child. */
  WEFT_BITMAP = 3,     /* As dense, where `present[p * extent + c]` is not 0. */
  WEFT_HASH = 4        /* As compressed, with a `table`. */
};

/* What a level holds of its dimension's index `i`: `i`, `i / block` or `i % block`. */
enum weft_level_part { WEFT_WHOLE = 0, WEFT_BLOCK = 1, WEFT_WITHIN_BLOCK = 2 };

/* The fields that a level does not use are ignored. */
typedef struct weft_level {
  uint8_t kind;
  uint8_t part;
  int32_t dimension;
  int64_t block;
  int64_t count;      /* Of the `coordinates` of a compressed or hash level. */
  const void* starts; /* In the first level, null stands for {0, count}. */
  const void* coordinates;
  const uint8_t* present;
  const void* table; /* Only kernels make one. With null, coordinates are found by searching. */
} weft_level;

/* A kernel does not write through an input's pointers. It fills in an output, which must be all
 * zeros, or zeros but for `ndim` and `shape`, or an earlier result, which it then releases. */
typedef struct weft_sparse {
  weft_dtype dtype;
  int32_t index_bits; /* Of all `starts` and `coordinates`, which are signed: 32 or 64. */
  int32_t ndim;
  int32_t level_count;
  int64_t shape[WEFT_MAX_LEVELS];
  weft_level levels[WEFT_MAX_LEVELS]; /* Outermost first. */
  const void* values;                 /* One for each position of the last level. */
  void* owner; /* Null, unless a kernel allocated the arrays. Only one copy may be released. */
  weft_device device; /* Where the arrays are. All zeros stands for the CPU. */
} weft_sparse;

/* These describe a matrix with `count` entries. They neither copy nor read the arrays. Indices
 * start at 0. The entries of `weft_coo` are ordered by row and then by column. */
weft_sparse weft_csr(weft_dtype dtype, int index_bits, int64_t rows, int64_t columns, int64_t count,
                     const void* row_starts, const void* column_indices, const void* values);
weft_sparse weft_csc(weft_dtype dtype, int index_bits, int64_t rows, int64_t columns, int64_t count,
                     const void* column_starts, const void* row_indices, const void* values);
weft_sparse weft_coo(weft_dtype dtype, int index_bits, int64_t rows, int64_t columns, int64_t count,
                     const void* row_indices, const void* column_indices, const void* values);

/* Checks what kernels take on trust: that starts do not fall, and that coordinates are in range,
 * in order and not repeated. Returns 0, or a weft_status that weft_error_message() explains. */
int weft_sparse_validate(const weft_sparse* tensor);

/* Frees the arrays if a kernel allocated them, and sets the descriptor to zeros. Accepts null. */
void weft_sparse_release(weft_sparse* tensor);

#ifdef __cplusplus
}
#endif

#endif
