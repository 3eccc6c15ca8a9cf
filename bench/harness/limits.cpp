// What the machine allows: a problem's multiply-adds with no memory traffic, and its traffic with
// no arithmetic. The traffic is over the problem's own buffers, so it meets the same caches.
#include <benchmark/benchmark.h>
#include <omp.h>

#include <array>

#include "bench/harness/problem.h"

namespace weft::bench {
namespace {

#if defined(__AVX512F__)
constexpr int lanes = 16;
#elif defined(__AVX__)
constexpr int lanes = 8;
#else
constexpr int lanes = 4;
#endif
using Vector [[gnu::vector_size(lanes * sizeof(float))]] = float;

/// Calls `part(begin, end)` on each thread, or on this one if `count` is too small to share.
template <class Part>
void share(int64_t count, const Part& part) {
  if (count < 8192) {
    part(0, count);
    return;
  }
#pragma omp parallel
  {
    const int64_t thread = omp_get_thread_num();
    const int64_t threads = omp_get_num_threads();
    part(count * thread / threads, count * (thread + 1) / threads);
  }
}

template <size_t Count>
void keep(const std::array<Vector, Count>& sums) {
  Vector total{};
#pragma GCC unroll 16
  for (const Vector& sum : sums) {
    total += sum;
  }
  benchmark::DoNotOptimize(total);
}

void multiply_add(int64_t vectors, float factor) {
  constexpr int chains = 12;  // Enough to hide the latency of two units.
  std::array<Vector, chains> sums;
#pragma GCC unroll 16
  for (int chain = 0; chain < chains; ++chain) {
    sums[chain] = Vector{} + static_cast<float>(chain);
  }
  for (int64_t done = 0; done < vectors; done += chains) {
#pragma GCC unroll 16
    for (Vector& sum : sums) {
      sum = sum * factor + factor;
    }
  }
  keep(sums);
}

/// Several streams keep more lines in flight than one does.
void read(const Vector* from, int64_t count) {
  constexpr int streams = 4;
  const int64_t length = count / streams;
  std::array<Vector, streams> sums{};
  for (int64_t i = 0; i < length; ++i) {
#pragma GCC unroll 16
    for (int stream = 0; stream < streams; ++stream) {
      sums[stream] += from[stream * length + i];
    }
  }
  keep(sums);
}

/// Negating keeps the compiler from calling memcpy, which would go around the cache.
void copy(const Vector* from, Vector* to, int64_t count) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; ++i) {
    to[i] = -from[i];
  }
}

Vector* vectors_of(const Buffer& buffer) {
  return reinterpret_cast<Vector*>(buffer.data());
}

int64_t vector_count(const Buffer& buffer) {
  return static_cast<int64_t>(buffer.size() / lanes);
}

}  // namespace

Contenders limits(const Problem& problem) {
  const auto arithmetic = [&] {
    share(problem.rows * problem.columns * problem.depth / lanes,
          [&](int64_t begin, int64_t end) { multiply_add(end - begin, problem.input.data()[0]); });
  };
  const auto read_weights = [&] {
    share(vector_count(problem.weights), [&](int64_t begin, int64_t end) {
      read(vectors_of(problem.weights) + begin, end - begin);
    });
  };
  const auto copy_input = [&] {
    share(vector_count(problem.input), [&](int64_t begin, int64_t end) {
      copy(vectors_of(problem.input) + begin, vectors_of(problem.output) + begin, end - begin);
    });
  };
  if (problem.is_product()) {
    return {{Kind::Limit, "FMA", arithmetic}, {Kind::Limit, "read", read_weights}};
  }
  return {{Kind::Limit, "copy", copy_input}};
}

}  // namespace weft::bench
