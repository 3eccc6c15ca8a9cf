// Copies from global to shared memory that pass through no register, and do not hold up the thread.
#pragma once

#include "memory.cuh"

namespace weft {

#ifndef WEFT_SIMULATED
template <int Bytes, class T>
__device__ __forceinline__ void start_copy(Shared<T> to, const T* from) {
  const u64 source = __cvta_generic_to_global(from);
  if constexpr (Bytes == 16) {  // Only this size can go around the L1 cache.
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                 :
                 : "r"(shared_address(to)), "l"(source)
                 : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;"
                 :
                 : "r"(shared_address(to)), "l"(source), "n"(Bytes)
                 : "memory");
  }
}
#endif

// The elements are there after commit_copies() and wait_for_copies(). `to` must be aligned.
template <int N, class T, class Source>
__device__ __forceinline__ void copy_async(Shared<T> to, Global<Source> from) {
  constexpr int bytes = N * sizeof(T);
  if constexpr (bytes == 4 || bytes == 8 || bytes == 16) {
    if (misalignment<bytes>(from) == 0) {
      start_copy<bytes>(to, from);
      return;
    }
  }
#pragma unroll
  for (int i = 0; i < N; ++i) {
    if constexpr (sizeof(T) >= 4) {
      start_copy<sizeof(T)>(to + i, from + i);
    } else {
      to[i] = from[i];
    }
  }
}

#ifndef WEFT_SIMULATED
__device__ __forceinline__ void commit_copies() {
  asm volatile("cp.async.commit_group;" ::: "memory");
}
#endif

#ifndef WEFT_SIMULATED
// For this thread's committed copies. Other threads see them only after a barrier.
__device__ __forceinline__ void wait_for_copies() {
  asm volatile("cp.async.wait_group 0;" ::: "memory");
}
#endif

}  // namespace weft
