/* What a program that calls Weft kernels needs: tensor descriptors, errors and two hooks. */
#ifndef WEFT_RUNTIME_H
#define WEFT_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#include <weft/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The numbers in these two enumerations are DLPack's. */
enum weft_device_type { WEFT_CPU = 1, WEFT_CUDA = 2 };
enum weft_type_code { WEFT_INT = 0, WEFT_UINT = 1, WEFT_FLOAT = 2, WEFT_BFLOAT = 4, WEFT_BOOL = 6 };

typedef struct weft_device {
  int32_t device_type;
  int32_t device_id;
} weft_device;

/* `f32` is {WEFT_FLOAT, 32, 1}, and `bool` is {WEFT_BOOL, 8, 1}. */
typedef struct weft_dtype {
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
} weft_dtype;

/* A dense tensor in the caller's memory. It has the layout of DLPack's DLTensor. */
typedef struct weft_tensor {
  void* data; /* May be null if the tensor has no elements. */
  weft_device device;
  int32_t ndim;
  weft_dtype dtype;
  const int64_t* shape;
  const int64_t* strides; /* In elements. Null means compact and row-major. */
  uint64_t byte_offset;   /* From `data` to the element whose indices are all 0. */
} weft_tensor;

/* Why the last kernel that failed on this thread did so. It is valid until the next one fails. */
const char* weft_error_message(void);

/* The threads that run parallel loops. `start` calls `member(loop, thread)` once for each `thread`
 * from 0 to `threads - 1`, at the same time or not, and returns when all of them have. */
typedef struct weft_team {
  void (*start)(void* user, int threads, void (*member)(void* loop, int thread), void* loop);
  int threads;
  void* user;
} weft_team;

/* The source of scratch memory and of prepared states. Any thread may call either function.
 * `allocate` returns null on failure. */
typedef struct weft_allocator {
  void* (*allocate)(void* user, size_t bytes, size_t alignment);
  void (*release)(void* user, void* memory);
  void* user;
} weft_allocator;

/* Each copies its argument, and null restores the default. Call them while no kernel is running. */
void weft_set_team(const weft_team* team);
void weft_set_allocator(const weft_allocator* allocator);

#ifdef __cplusplus
}
#endif

#endif
