// Atomic updates of every type: one instruction where there is one, and otherwise a loop that
// compares and swaps. They order no other access.
#pragma once

#include "conversions.cuh"
#include "memory.cuh"

namespace weft {

// As a parameter's type, so that only the pointer decides what T is.
template <class T>
struct Identity {
  using Type = T;
};
template <class T>
using Exactly = typename Identity<T>::Type;

template <class T>
constexpr bool is_half = is_same<T, f16> || is_same<T, bf16>;

template <class T>
constexpr bool is_integer = !is_half<T> && !is_same<T, f32> && !is_same<T, f64>;

#ifndef WEFT_SIMULATED
// The aligned word that an element lies in. Allocations and shared memory are whole words.
template <class Word, class T>
__device__ __forceinline__ Word* word_around(Pointer<T> element) {
  u8* bytes = reinterpret_cast<u8*>(element);
  return reinterpret_cast<Word*>(sizeof(T) < 4 ? bytes - misalignment<4>(element) : bytes);
}
#endif

#ifndef WEFT_SIMULATED
template <class Word, class T>
__device__ __forceinline__ Word load_word(Pointer<T> element) {
  return *static_cast<volatile Word*>(word_around<Word>(element));
}
#endif

#ifndef WEFT_SIMULATED
template <class Word, class T>
__device__ __forceinline__ Word swap_word(Pointer<T> element, Word expected, Word desired) {
  return atomicCAS(word_around<Word>(element), expected, desired);
}
#endif

template <bool Condition, class Then, class Otherwise>
struct Choice : Identity<Then> {};
template <class Then, class Otherwise>
struct Choice<false, Then, Otherwise> : Identity<Otherwise> {};
template <class T>
using Widened = typename Choice<is_half<T>, f32, T>::Type;

template <class T, class Combine>
__device__ __forceinline__ T combine_widened(T a, T b, Combine combine) {
  if constexpr (is_same<T, f16>) {
    return to_f16(combine(to_f32(a), to_f32(b)));
  } else if constexpr (is_same<T, bf16>) {
    return to_bf16(combine(to_f32(a), to_f32(b)));
  } else {
    return T(combine(a, b));
  }
}

template <class T, class Combine>
__device__ __forceinline__ void atomic_combine(Pointer<T> element, T value, Combine combine) {
  using Word = typename Choice<sizeof(T) == 8, u64, u32>::Type;
  const u32 shift = sizeof(T) < 4 ? 8 * misalignment<4>(element) : 0;
  Word seen = load_word<Word>(element);
  Word expected;
  do {
    expected = seen;
    const Word old_bits = expected >> shift;
    T current;
    memcpy(&current, &old_bits, sizeof(T));
    current = combine_widened(current, value, combine);
    Word new_bits = old_bits;
    memcpy(&new_bits, &current, sizeof(T));
    if (new_bits != old_bits) {
      seen = swap_word(element, expected, expected ^ ((old_bits ^ new_bits) << shift));
    }
  } while (seen != expected);
}

// In global memory, the f32 instruction takes subnormal numbers as zero.
template <class T>
__device__ __forceinline__ void atomic_add(Pointer<T> element, Exactly<T> value) {
  if constexpr (sizeof(T) < 4) {
    atomic_combine(element, value, [](Widened<T> a, Widened<T> b) { return a + b; });
  } else if constexpr (is_same<T, i64>) {
    atomicAdd(reinterpret<u64>(element), u64(value));
  } else {
    atomicAdd(element, value);
  }
}

template <class T>
__device__ __forceinline__ void atomic_mul(Pointer<T> element, Exactly<T> value) {
  if constexpr (is_integer<T>) {
    atomic_combine(element, value, [](T a, T b) { return u64(a) * u64(b); });
  } else {
    atomic_combine(element, value, [](Widened<T> a, Widened<T> b) { return a * b; });
  }
}

template <class T>
__device__ __forceinline__ void atomic_min(Pointer<T> element, Exactly<T> value) {
  if constexpr (is_integer<T> && sizeof(T) >= 4) {
    atomicMin(element, value);
  } else {
    atomic_combine(element, value,
                   [](Widened<T> a, Widened<T> b) { return b < a || b != b ? b : a; });
  }
}

template <class T>
__device__ __forceinline__ void atomic_max(Pointer<T> element, Exactly<T> value) {
  if constexpr (is_integer<T> && sizeof(T) >= 4) {
    atomicMax(element, value);
  } else {
    atomic_combine(element, value,
                   [](Widened<T> a, Widened<T> b) { return b > a || b != b ? b : a; });
  }
}

template <class T>
__device__ __forceinline__ void atomic_and(Pointer<T> element, Exactly<T> value) {
  if constexpr (sizeof(T) >= 4) {
    atomicAnd(element, value);
  } else {
    atomic_combine(element, value, [](T a, T b) { return a & b; });
  }
}

template <class T>
__device__ __forceinline__ void atomic_or(Pointer<T> element, Exactly<T> value) {
  if constexpr (sizeof(T) >= 4) {
    atomicOr(element, value);
  } else {
    atomic_combine(element, value, [](T a, T b) { return a | b; });
  }
}

}  // namespace weft
