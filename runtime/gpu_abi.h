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

/// Waits for the stream, and gives one element in the low bytes. Gives 0 after a failure.
uint64_t weft_rt_gpu_read(weft_rt_gpu* gpu, const void* buffer, int64_t index,
                          int32_t element_bytes);

/// Returns a status.
int32_t weft_rt_gpu_write(weft_rt_gpu* gpu, void* buffer, int64_t index, int32_t element_bytes,
                          uint64_t bits);
}
