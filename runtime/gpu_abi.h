// The functions that the host code of a GPU kernel calls. They are not for users.
#pragma once

#include <cstdint>

extern "C" {

/// One call's module, stream and scratch memory. All work is ordered on that stream. After a
/// failure every function fails in the same way, and so does the call.
struct weft_rt_gpu;

/// Device memory for `count` elements, aligned to 256 bytes, until it is freed or the call ends.
/// Gives null only on failure, and then records a message. A count that overflowed is negative.
void* weft_rt_gpu_allocate(weft_rt_gpu* gpu, int64_t count, int32_t element_bytes,
                           const char* name);

int32_t weft_rt_gpu_free(weft_rt_gpu* gpu, void* memory);

/// The status of the first failure, or 0.
int32_t weft_rt_gpu_status(const weft_rt_gpu* gpu);

enum weft_rt_launch_field {
  WEFT_RT_GRID_X,
  WEFT_RT_GRID_Y,
  WEFT_RT_GRID_Z,
  WEFT_RT_BLOCK_THREADS,
  WEFT_RT_SHARED_BYTES,
  WEFT_RT_ARGUMENTS,
};

/// `launch` holds those fields, and from the last one on the kernel's `count` arguments, each in
/// the low bytes of its word. A grid with a side of 0 or less launches nothing. Returns a status.
int32_t weft_rt_gpu_launch(weft_rt_gpu* gpu, int32_t kernel, const int64_t* launch, int32_t count);

/// The same for a kernel with a grid barrier. Its grid has only a side in x, which is cut to the
/// number of blocks that can run at once.
int32_t weft_rt_gpu_launch_together(weft_rt_gpu* gpu, int32_t kernel, const int64_t* launch,
                                    int32_t count);

/// Waits for the stream, and gives one element in the low bytes. Gives 0 after a failure.
uint64_t weft_rt_gpu_read(weft_rt_gpu* gpu, const void* buffer, int64_t index,
                          int32_t element_bytes);

/// Returns a status.
int32_t weft_rt_gpu_write(weft_rt_gpu* gpu, void* buffer, int64_t index, int32_t element_bytes,
                          uint64_t bits);

// The rest serves entry points, and goes with the last parts of abi.h and sparse_abi.h.

struct weft_rt_arena;
struct weft_rt_operand;
struct weft_rt_state;

/// Checks that the operands are compact and on one device, which must be that of `state` unless it
/// is null. Then starts a call there, which ends when `arena` is closed or kept. `driver` comes
/// from a function of `gpu/driver.h`. `image` has the kernel's own code, and `sparse_image` that of
/// `gpu/sparse/`, if it is needed. Returns a status.
int32_t weft_rt_gpu_start(weft_rt_gpu** gpu, weft_rt_arena* arena, const void* driver,
                          const char* image, const char* sparse_image, void* stream,
                          const weft_rt_operand* operands, int32_t count,
                          const weft_rt_state* state);

/// Sets `*memory` to device memory that lasts as long as the arena. Returns a status.
int32_t weft_rt_gpu_keep(weft_rt_gpu* gpu, void** memory, int64_t bytes, const char* name);

/// As `weft_rt_release`, with no wait, for a state that was used only on the stream that made it.
int32_t weft_rt_gpu_release(weft_rt_state* state);

/// Waits for each device that has loaded `image`, and unloads it. No call may be using it.
int32_t weft_rt_gpu_unload(const char* image);
}
