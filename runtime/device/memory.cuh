// Pointers, and accesses of several elements at once.
//
// In all of this folder, what stands under `#ifndef WEFT_SIMULATED` is the hardware's, and
// runtime/sim/simulated.cuh has its counterpart. The rest runs in the simulator as it is.
#pragma once

#include "types.cuh"

namespace weft {

#ifndef WEFT_SIMULATED
template <class T>
using Pointer = T*;  // The simulator's checks each access.
#endif

template <class T>
using Global = Pointer<T>;

template <class T>
using Shared = Pointer<T>;

// A pointer and some plain data, as one parameter of a kernel.
template <class T, class Tag>
struct Tagged {
  Pointer<T> pointer;
  Tag tag;
};

#ifndef WEFT_SIMULATED
// A part of the block's dynamic shared memory.
template <class T>
__device__ __forceinline__ Pointer<T> shared(u32 byte_offset, u32 /*count*/) {
  extern __shared__ __align__(16) u8 block_memory[];
  return reinterpret_cast<T*>(block_memory + byte_offset);
}
#endif

#ifndef WEFT_SIMULATED
template <class To, class From>
__device__ __forceinline__ Pointer<To> reinterpret(Pointer<From> pointer) {
  return reinterpret_cast<To*>(pointer);
}
#endif

#ifndef WEFT_SIMULATED
// How many bytes the address lies past a multiple of `Bytes`.
template <int Bytes, class T>
__device__ __forceinline__ u32 misalignment(Pointer<T> pointer) {
  return reinterpret_cast<u64>(pointer) % Bytes;
}
#endif

#ifndef WEFT_SIMULATED
// Only instructions that name their state space take these 32-bit addresses.
__device__ __forceinline__ u32 shared_address(const void* pointer) {
  return u32(__cvta_generic_to_shared(pointer));
}
#endif

// What one instruction moves.
template <int Bytes>
struct alignas(Bytes) Words {
  static_assert(Bytes == 4 || Bytes == 8 || Bytes == 16);
  u32 at[Bytes / 4];
};

template <int N, class T, class Source>
__device__ __forceinline__ void load_aligned(T* registers, Pointer<Source> from) {
  static_assert(sizeof(T) == sizeof(Source));
  const auto words = reinterpret<const Words<N * sizeof(T)>>(from)[0];
  memcpy(registers, &words, sizeof words);
}

template <int N, class T>
__device__ __forceinline__ void store_aligned(Pointer<T> to, const T* registers) {
  Words<N * sizeof(T)> words;
  memcpy(&words, registers, sizeof words);
  reinterpret<Words<N * sizeof(T)>>(to)[0] = words;
}

// One instruction if the address allows.
template <int N, class T, class Source>
__device__ __forceinline__ void load_vector(T* registers, Pointer<Source> from) {
  if (misalignment<N * sizeof(T)>(from) == 0) {
    load_aligned<N>(registers, from);
    return;
  }
#pragma unroll
  for (int i = 0; i < N; ++i) {
    registers[i] = from[i];
  }
}

// One instruction if the address allows.
template <int N, class T>
__device__ __forceinline__ void store_vector(Pointer<T> to, const T* registers) {
  if (misalignment<N * sizeof(T)>(to) == 0) {
    store_aligned<N>(to, registers);
    return;
  }
#pragma unroll
  for (int i = 0; i < N; ++i) {
    to[i] = registers[i];
  }
}

}  // namespace weft
