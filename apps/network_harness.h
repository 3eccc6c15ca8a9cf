// What the networks share: random weights and trees, and plain layers to check against.
#pragma once

#include <cmath>
#include <cstdint>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "harness.h"

namespace app {

using Floats = weft::Buffer<float>;
using Vector = std::vector<double>;

/// Small enough for a layer to keep the scale of its input, which is its last dimension.
inline Floats random_weights(const std::vector<int64_t>& shape, int seed) {
  const double limit = std::sqrt(3.0 / static_cast<double>(shape.back()));
  return random_buffer<float>(shape, -limit, limit, seed);
}

inline double sigmoid(double x) {
  return 1 / (1 + std::exp(-x));
}

inline Vector vector_at(const float& first, int count) {
  return {&first, &first + count};
}

inline double dot(const float& first, const Vector& x) {
  return std::inner_product(x.begin(), x.end(), &first, 0.0);
}

/// The matrix that starts at `first` times `x`, plus the vector that starts at `bias`.
inline Vector product(const float& first, int rows, const Vector& x, const float* bias = nullptr) {
  Vector y(rows);
  for (int row = 0; row < rows; ++row) {
    y[row] = dot((&first)[row * x.size()], x) + (bias != nullptr ? bias[row] : 0);
  }
  return y;
}

inline Vector concatenated(Vector a, const Vector& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

/// Binary trees of random shapes, with their nodes shuffled. A leaf's children are -1.
struct Forest {
  Forest(int trees, int leaves) : size(trees * (2 * leaves - 1)), order(size) {
    std::mt19937 random(1);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random);
    std::ranges::fill(left, -1);
    std::ranges::fill(right, -1);
    for (auto next = order.begin(); next != order.end();) {
      std::vector<int> roots(next, next + leaves);
      for (next += leaves; roots.size() > 1; ++next) {
        const auto pair = roots.begin() + static_cast<int>(random() % (roots.size() - 1));
        left(*next) = std::exchange(pair[0], *next);
        right(*next) = pair[1];
        roots.erase(pair + 1);
      }
    }
  }

  int size;
  std::vector<int> order;  // Children come before their parents.
  weft::Buffer<int32_t> left{size};
  weft::Buffer<int32_t> right{size};
};

}  // namespace app
