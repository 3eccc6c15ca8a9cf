// What the Python driver calls. Everything that it times has the one signature `Entry`, as Halide's
// pipelines and the wrappers of Weft's kernels do, so no interpreter runs between two calls.
#pragma once

#include <cstdint>
#include <cstdio>
#include <exception>
#include <functional>

namespace weft::bench {

using Entry = int(void** arguments);

/// A library's routine, with its shapes and weights already bound.
using Operator = std::function<void(const float* input, float* output)>;

/// output[batch, rows, columns] = input[batch, rows, depth] times weights[batch, depth, columns]
struct Product {
  int64_t batch;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  bool is_input_transposed;
  bool are_weights_transposed;
  float* weights;
};

/// Of NHWC images, with HWIO weights.
struct Convolution {
  int64_t batch;
  int64_t channels;
  int64_t height;
  int64_t width;
  int64_t filters;
  int64_t filter_h;
  int64_t filter_w;
  int64_t pad_h;
  int64_t pad_w;
  int64_t stride_h;
  int64_t stride_w;
  int64_t dilation_h;
  int64_t dilation_w;
  int64_t groups;
  float* input;
  float* weights;
  float* bias;  // May be null.

  int64_t rows() const {
    return (height + 2 * pad_h - dilation_h * (filter_h - 1) - 1) / stride_h + 1;
  }
  int64_t columns() const {
    return (width + 2 * pad_w - dilation_w * (filter_w - 1) - 1) / stride_w + 1;
  }
};

/// The operator that `make` gives, for `operator_release` to delete; null if `make` throws.
template <class Make>
Operator* new_operator(const Make& make) {
  try {
    return new Operator(make());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench: %s\n", error.what());
    return nullptr;
  }
}

}  // namespace weft::bench
