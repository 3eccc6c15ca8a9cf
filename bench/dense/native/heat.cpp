// The heat equation as a careful C programmer would write it: a pass over memory for each step,
// between two planes, on one team of threads. The compiler vectorizes the rows.
#include <algorithm>

#include "bench/dense/native/operator.h"

namespace weft::bench {
namespace {

void relax_row(const float* __restrict from, float* __restrict to, int64_t width) {
  for (int64_t x = 1; x < width - 1; ++x) {
    to[x] = 0.2F * (from[x] + from[x - width] + from[x + width] + from[x - 1] + from[x + 1]);
  }
  to[0] = from[0];
  to[width - 1] = from[width - 1];
}

/// Every thread of a team calls this.
void step(const float* from, float* to, int64_t height, int64_t width) {
#pragma omp for schedule(static)
  for (int64_t y = 0; y < height; ++y) {
    if (y == 0 || y == height - 1) {
      std::copy_n(from + y * width, width, to + y * width);
    } else {
      relax_row(from + y * width, to + y * width, width);
    }
  }
}

}  // namespace

/// One plane is the output, and the other is `spare`.
extern "C" Operator* plain_heat(int height, int width, int steps, float* spare) {
  return new Operator([=](const float* input, float* output) {
#pragma omp parallel
    {
      const float* from = input;
      for (int left = steps; left > 0; --left) {
        float* to = left % 2 == 1 ? output : spare;
        step(from, to, height, width);
        from = to;
      }
    }
  });
}

}  // namespace weft::bench
