// The language's operations, where those of C++ mean something else or may be undefined.
#pragma once

#include "conversions.cuh"
#include "memory.cuh"

namespace weft {

template <class T>
constexpr bool is_real = is_same<T, f32> || is_same<T, f64>;

template <class T>
constexpr bool is_signed = T(-1) < T(0);

template <class T>
__device__ __forceinline__ T infinity() {
  return T(bitcast<f32>(0x7f800000));
}

template <class T>
__device__ __forceinline__ T not_a_number() {
  return T(bitcast<f32>(0x7fc00000));
}

// Integers wrap.
template <class T>
__device__ __forceinline__ T add(T a, T b) {
  return T(u64(a) + u64(b));
}

// Integers wrap.
template <class T>
__device__ __forceinline__ T subtract(T a, T b) {
  return T(u64(a) - u64(b));
}

// Integers wrap.
template <class T>
__device__ __forceinline__ T multiply(T a, T b) {
  return T(u64(a) * u64(b));
}

// Integers wrap.
template <class T>
__device__ __forceinline__ T negate(T a) {
  return T(0 - u64(a));
}

template <class T>
__device__ __forceinline__ T abs(T a) {
  return is_signed<T> && i64(a) < 0 ? negate(a) : a;
}

// NaN wins.
template <class T>
__device__ __forceinline__ T min(T a, T b) {
  return a < b || a != a ? a : b;
}

// NaN wins.
template <class T>
__device__ __forceinline__ T max(T a, T b) {
  return a > b || a != a ? a : b;
}

// Has the sign of the divisor. Integers give 0 for a divisor of 0.
template <class T>
__device__ __forceinline__ T modulo(T a, T b) {
  if constexpr (is_real<T>) {
    const T rest = T(fmod(f64(a), f64(b)));
    return rest == 0 ? T(copysign(0.0, f64(b))) : (rest < 0) != (b < 0) ? rest + b : rest;
  } else if constexpr (is_signed<T>) {
    const T rest = b == 0 || b == -1 ? 0 : a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  } else {
    return b == 0 ? 0 : a % b;
  }
}

// Rounds down, by the exact remainder. Integers give 0 for a divisor of 0.
template <class T>
__device__ __forceinline__ T floor_divide(T a, T b) {
  if constexpr (is_real<T>) {
    const T rest = T(fmod(f64(a), f64(b)));
    const T quotient = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
    const T whole = T(floor(f64(quotient)));
    const T nearest = quotient - whole > T(0.5) ? whole + 1 : whole;
    return b == 0 ? a / b : quotient == 0 ? T(copysign(0.0, f64(a / b))) : nearest;
  } else if constexpr (is_signed<T>) {
    if (b == 0 || b == -1) {
      return b == 0 ? 0 : negate(a);
    }
    return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  } else {
    return b == 0 ? 0 : a / b;
  }
}

// A count that is negative or too large shifts everything out.
template <class T>
__device__ __forceinline__ T shift_left(T a, u64 count) {
  return count < 8 * sizeof(T) ? T(u64(a) << count) : 0;
}

// A count that is negative or too large shifts everything out.
template <class T>
__device__ __forceinline__ T shift_right(T a, u64 count) {
  return count < 8 * sizeof(T) ? T(a >> count) : is_signed<T> && i64(a) < 0 ? T(-1) : 0;
}

// Truncates. A value out of range gives the nearest integer of the type, and NaN gives 0.
template <class To, class From>
__device__ __forceinline__ To saturate(From value) {
  constexpr u64 half = u64(1) << (8 * sizeof(To) - (is_signed<To> ? 2 : 1));
  constexpr To greatest = To(half - 1 + half);
  constexpr To least = To(~greatest);
  if (value != value) {
    return 0;
  }
  return value >= From(half) * 2 ? greatest : value <= From(least) ? least : To(value);
}

template <class T>
__device__ __forceinline__ T sigmoid(T x) {
  if constexpr (is_same<T, f32>) {
    return 1 / (1 + expf(-x));
  } else {
    return 1 / (1 + exp(-x));
  }
}

// The aligned `Lanes` lanes of a warp that this thread is one of.
template <int Lanes>
__device__ __forceinline__ u32 group_mask() {
  return ((1u << Lanes) - 1) << threadIdx.x % 32 / Lanes * Lanes;
}

__device__ __forceinline__ i64 block_number() {
  return (i64(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

// Of those from `begin` on. The blocks take all the tasks of a kernel in turn.
__device__ __forceinline__ i64 first_task(i64 begin) {
  return begin + (blockIdx.x + gridDim.x - begin % gridDim.x) % gridDim.x;
}

// The first position of [begin, end) whose coordinate is at least `wanted`, or `end`.
template <class T>
__device__ i64 search(Global<const T> coordinates, i64 begin, i64 end, i64 wanted) {
  while (begin < end) {
    const i64 middle = begin + (end - begin) / 2;
    if (coordinates[middle] < wanted) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return begin;
}

// As a search, in time that is logarithmic in the distance from `begin`.
template <class T>
__device__ i64 gallop(Global<const T> coordinates, i64 begin, i64 end, i64 wanted) {
  i64 step = 1;
  for (; begin + step < end && coordinates[begin + step - 1] < wanted; step *= 2) {
    begin += step;
  }
  return search<T>(coordinates, begin, begin + step < end ? begin + step : end, wanted);
}

}  // namespace weft
