// Values passed within a warp, and a barrier for a whole grid.
#pragma once

#include "memory.cuh"

namespace weft {

#ifndef WEFT_SIMULATED
using LaneMask = u32;
#endif

// The hardware shuffles 32 bits at a time.
template <class T, class Exchange>
__device__ __forceinline__ T exchange_words(T value, Exchange exchange) {
  u64 bits = 0;
  memcpy(&bits, &value, sizeof value);
  const u64 low = exchange(u32(bits));
  bits = sizeof(T) > 4 ? u64(exchange(u32(bits >> 32))) << 32 | low : low;
  memcpy(&value, &bits, sizeof value);
  return value;
}

template <class T>
__device__ __forceinline__ T shuffle(LaneMask mask, T value, int lane) {
  return exchange_words(value, [=](u32 word) { return __shfl_sync(mask, word, lane); });
}

template <class T>
__device__ __forceinline__ T shuffle_xor(LaneMask mask, T value, int distance) {
  return exchange_words(value, [=](u32 word) { return __shfl_xor_sync(mask, word, distance); });
}

#ifndef WEFT_SIMULATED
// For a cooperative launch. `state` is one word, zero at first: its low half counts the blocks that
// have arrived, and its high half the barriers that all have passed.
__device__ __forceinline__ void grid_barrier(Global<u32> state) {
  __syncthreads();
  if (threadIdx.x == 0) {
    const u32 blocks = gridDim.x * gridDim.y * gridDim.z;
    __threadfence();
    const u32 before = atomicAdd(state, 1);
    if ((before & 0xffff) == blocks - 1) {
      atomicAdd(state, 0x10000 - blocks);
    }
    while (*static_cast<volatile u32*>(state) >> 16 == before >> 16) {
    }
    __threadfence();
  }
  __syncthreads();
}
#endif

#ifndef WEFT_SIMULATED
// Changes nothing. The compiler can then not work out the addresses of all stages at the start, and
// hold them in registers throughout.
template <class... Sizes>
__device__ __forceinline__ void forget(int& thread, Sizes&... sizes) {
  asm volatile("" : "+r"(thread));
  (
      [](Sizes& size) {
        i64 wide = size;
        asm volatile("" : "+l"(wide));
        size = Sizes(wide);
      }(sizes),
      ...);
}
#endif

}  // namespace weft
