// The functions that generated code calls. They are not for users.
#pragma once

#include <cstdint>

extern "C" {

/// The iterations of one parallel loop that are still to be run.
struct weft_rt_work;

/// One thread's share of a parallel loop: it calls `weft_rt_next` until that gives 0, and
/// returns a status.
using weft_rt_worker = int32_t (*)(void* closure, weft_rt_work* work);

/// Runs [begin, end) on a team of threads, or on this thread if `nanoseconds`, an estimate for
/// the whole loop, is too little to share. Returns the status of a worker that failed, or 0.
int32_t weft_rt_parallel(weft_rt_worker worker, void* closure, int64_t begin, int64_t end,
                         float nanoseconds);

/// Writes the next non-empty half-open range to `range[0..1]` and returns 1, or returns 0.
int32_t weft_rt_next(weft_rt_work* work, int64_t* range);

/// Scratch memory, aligned to 64 bytes. Gives null only on failure, and then records a message.
/// A size that overflowed is passed as a negative number.
void* weft_rt_allocate(int64_t bytes);

/// Accepts null.
void weft_rt_free(void* memory);

/// Records this thread's error message and returns `code`. `pieces` holds `count + 1` C strings,
/// one after another, and the values go between them.
int32_t weft_rt_fail(int32_t code, const char* pieces, int32_t count, const int64_t* values);
}
