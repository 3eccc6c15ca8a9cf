// Conversions that C++ lacks. NVIDIA's headers have them too, but take seconds to compile.
#pragma once

#include "types.cuh"

namespace weft {

template <class A, class B>
constexpr bool is_same = false;
template <class A>
constexpr bool is_same<A, A> = true;

template <class To, class From>
__device__ __forceinline__ To bitcast(From value) {
  static_assert(sizeof(To) == sizeof(From));
  To result;
  memcpy(&result, &value, sizeof result);
  return result;
}

#ifndef WEFT_SIMULATED
__device__ __forceinline__ f32 to_f32(f16 value) {
  f32 result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(u16(value)));
  return result;
}
#endif

__device__ __forceinline__ f32 to_f32(bf16 value) {
  return bitcast<f32>(u32(value) << 16);
}

#ifndef WEFT_SIMULATED
__device__ __forceinline__ f16 to_f16(f32 value) {
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return f16(bits);
}
#endif

#ifndef WEFT_SIMULATED
__device__ __forceinline__ bf16 to_bf16(f32 value) {
  u16 bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bf16(bits);
}
#endif

}  // namespace weft
