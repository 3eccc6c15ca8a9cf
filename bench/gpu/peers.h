// cuBLAS and cuSPARSE. They are loaded on first use, so the suite runs without them. Each function
// gives a call that queues the product, or throws `Missing`. All matrices are row-major.
#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>

namespace suite {

struct Missing : std::runtime_error {
  using std::runtime_error::runtime_error;
};

using Call = std::function<void()>;

/// Of square matrices, whose elements are `f16` or `f32`. The result is `f32`.
Call cublas_product(int side, bool is_half, const void* a, const void* b, float* c);

/// A square matrix on the device.
struct Csr {
  int side;
  int entries;
  int32_t* starts;
  int32_t* columns;
  float* values;
};

/// `x` and `y` have `width` columns. It is the fastest of the library's algorithms, preprocessed.
Call cusparse_product(const Csr& matrix, int width, float* x, float* y);

}  // namespace suite
