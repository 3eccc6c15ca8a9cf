// A warp's matrix instructions. All 32 lanes must reach the same call.
//
// Lane l is member l % 4 of group l / 4. A register holds 2 elements of 16 bits, or 4 of 8: call
// that number E. Then register r of a lane holds these, from its low bits up:
//
//   A, 16 x 8E   row     group + 8 * (r % 2)      columns  E * member + 4E * (r / 2) onwards
//   B, 8E x 8    column  group                    rows     E * member + 4E * r onwards
//   C, 16 x 8    row     group + 8 * (r / 2)      column   2 * member + r % 2
#pragma once

#include "conversions.cuh"
#include "memory.cuh"

namespace weft {

#ifndef WEFT_SIMULATED
#define WEFT_LDMATRIX(FORM, RESULTS, ROW, ...)                                       \
  asm volatile("ldmatrix.sync.aligned.m8n8" FORM ".shared.b16 " RESULTS ", " ROW ";" \
               : __VA_ARGS__                                                         \
               : "r"(shared_address(row))                                            \
               : "memory")
// Lane 8m + r gives row r of matrix m: 16 aligned bytes. Register m of each lane gets bytes
// 4 * (lane % 4) onwards of row lane / 4 of matrix m, or of its transpose as 16-bit elements.
template <int Count, bool Transposed, class T>
__device__ __forceinline__ void load_matrices(T* registers, const T* row) {
  u32 r[Count];
  if constexpr (Count == 1 && Transposed) {
    WEFT_LDMATRIX(".x1.trans", "{%0}", "[%1]", "=r"(r[0]));
  } else if constexpr (Count == 1) {
    WEFT_LDMATRIX(".x1", "{%0}", "[%1]", "=r"(r[0]));
  } else if constexpr (Count == 2 && Transposed) {
    WEFT_LDMATRIX(".x2.trans", "{%0, %1}", "[%2]", "=r"(r[0]), "=r"(r[1]));
  } else if constexpr (Count == 2) {
    WEFT_LDMATRIX(".x2", "{%0, %1}", "[%2]", "=r"(r[0]), "=r"(r[1]));
  } else if constexpr (Transposed) {
    WEFT_LDMATRIX(".x4.trans", "{%0, %1, %2, %3}", "[%4]", "=r"(r[0]), "=r"(r[1]), "=r"(r[2]),
                  "=r"(r[3]));
  } else {
    WEFT_LDMATRIX(".x4", "{%0, %1, %2, %3}", "[%4]", "=r"(r[0]), "=r"(r[1]), "=r"(r[2]),
                  "=r"(r[3]));
  }
  memcpy(registers, r, sizeof r);
}
#undef WEFT_LDMATRIX
#endif

#ifndef WEFT_SIMULATED
#define WEFT_MMA(SHAPE, TYPES, SUM)                                               \
  asm volatile("mma.sync.aligned." SHAPE ".row.col." TYPES                        \
               " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : SUM(c[0]), SUM(c[1]), SUM(c[2]), SUM(c[3])                       \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
// C += A B on tensor cores. Each lane holds 4 elements of C, 16 bytes of A and 8 bytes of B.
template <class C, class A, class B>
__device__ __forceinline__ void mma(C* c, const A* a_elements, const B* b_elements) {
  u32 a[4];
  u32 b[2];
  memcpy(a, a_elements, sizeof a);
  memcpy(b, b_elements, sizeof b);
  if constexpr (is_same<A, f16> && is_same<B, f16>) {
    WEFT_MMA("m16n8k16", "f32.f16.f16.f32", "+f");
  } else if constexpr (is_same<A, bf16> && is_same<B, bf16>) {
    WEFT_MMA("m16n8k16", "f32.bf16.bf16.f32", "+f");
  } else if constexpr (is_same<A, i8> && is_same<B, i8>) {
    WEFT_MMA("m16n8k32", "s32.s8.s8.s32", "+r");
  } else if constexpr (is_same<A, i8> && is_same<B, u8>) {
    WEFT_MMA("m16n8k32", "s32.s8.u8.s32", "+r");
  } else if constexpr (is_same<A, u8> && is_same<B, i8>) {
    WEFT_MMA("m16n8k32", "s32.u8.s8.s32", "+r");
  } else {
    static_assert(is_same<A, u8> && is_same<B, u8>);
    WEFT_MMA("m16n8k32", "s32.u8.u8.s32", "+r");
  }
}
#undef WEFT_MMA
#endif

}  // namespace weft
