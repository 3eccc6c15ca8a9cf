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
  u32 words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &value, sizeof value);
#pragma unroll
  for (u32& word : words) {
    word = exchange(word);
  }
  memcpy(&value, words, sizeof value);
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

}  // namespace weft
