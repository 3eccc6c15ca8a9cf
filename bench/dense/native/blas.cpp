// MKL and OpenBLAS. They export the same names, so each function takes the handle of one of them.
#include <dlfcn.h>

#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <string>

#include <algorithm>
#include <vector>
#include "bench/dense/native/operator.h"

namespace weft::bench {
namespace {

// The numbers of CBLAS's enumerations.
constexpr int row_major = 101;
constexpr int as_is = 111;
constexpr int transposed = 112;
constexpr int packed = 151;
constexpr int right_operand = 162;

using In = const float*;
using Gemm = void(int, int, int, int, int, int, float, In, int, In, int, float, float*, int);
using BatchedGemm = void(int, int, int, int, int, int, float, In, int, int, In, int, int, float,
                         float*, int, int, int);
using Gemv = void(int, int, int, int, float, In, int, In, int, float, float*, int);
using PackedSize = size_t(int, int, int, int);
using Pack = void(int, int, int, int, int, int, float, In, int, float*);
using PackedGemm = void(int, int, int, int, int, int, In, int, In, int, float, float*, int);
using OpenBlasCopy = void(int, int, int, int, float, In, int, float*, int);
using MklCopy = void(char, char, size_t, size_t, float, In, size_t, float*, size_t);

template <class Function>
Function* find(void* library, const std::string& symbol) {
  void* address = dlsym(library, symbol.c_str());
  if (address == nullptr) {
    throw std::runtime_error("this BLAS has no " + symbol);
  }
  return reinterpret_cast<Function*>(address);
}

/// One library's ways to compute c[m, n] = a[m, k] b[k, n].
class Blas {
 public:
  Blas(void* library, const Product& product)
      : library_(library),
        m_(static_cast<int>(product.rows)),
        n_(static_cast<int>(product.columns)),
        k_(static_cast<int>(product.depth)),
        a_form_(product.is_input_transposed ? transposed : as_is),
        b_form_(product.are_weights_transposed ? transposed : as_is),
        a_stride_(a_form_ == as_is ? k_ : m_),
        b_stride_(b_form_ == as_is ? n_ : k_),
        b_(product.weights) {}

  Operator gemm() const {
    return [*this, call = find<Gemm>(library_, "cblas_sgemm")](In a, float* c) {
      call(row_major, a_form_, b_form_, m_, n_, k_, 1, a, a_stride_, b_, b_stride_, 0, c, n_);
    };
  }

  Operator batched_gemm(int batch) const {
    const auto call = find<BatchedGemm>(library_, "cblas_sgemm_batch_strided");
    return [*this, batch, call](In a, float* c) {
      call(row_major, a_form_, b_form_, m_, n_, k_, 1, a, a_stride_, m_ * k_, b_, b_stride_,
           k_ * n_, 0, c, n_, m_ * n_, batch);
    };
  }

  Operator gemv() const {
    return [*this, call = find<Gemv>(library_, "cblas_sgemv")](In a, float* c) {
      if (b_form_ == as_is) {
        call(row_major, transposed, k_, n_, 1, b_, n_, a, 1, 0, c, 1);
      } else {
        call(row_major, as_is, n_, k_, 1, b_, k_, a, 1, 0, c, 1);
      }
    };
  }

  Operator packed_gemm() const {
    constexpr size_t page = 4096;
    const auto size_of = find<PackedSize>(library_, "cblas_sgemm_pack_get_size");
    const size_t bytes = (size_of(right_operand, m_, n_, k_) / page + 1) * page;
    const std::shared_ptr<float> panels(static_cast<float*>(std::aligned_alloc(page, bytes)),
                                        std::free);
    find<Pack>(library_, "cblas_sgemm_pack")(row_major, right_operand, b_form_, m_, n_, k_, 1, b_,
                                             b_stride_, panels.get());
    const auto call = find<PackedGemm>(library_, "cblas_sgemm_compute");
    return [*this, panels, call](In a, float* c) {
      call(row_major, a_form_, packed, m_, n_, k_, a, a_stride_, panels.get(), n_, 0, c, n_);
    };
  }

 private:
  void* library_;
  int m_;
  int n_;
  int k_;
  int a_form_;
  int b_form_;
  int a_stride_;
  int b_stride_;
  In b_;
};

/// Gives each pixel of the result a row, which holds all that is under the filter there.
void gather_patches(const Convolution& c, In image, float* patches) {
  const int64_t rows = c.rows();
  const int64_t columns = c.columns();
#pragma omp parallel for
  for (int64_t pixel = 0; pixel < c.batch * rows * columns; ++pixel) {
    float* patch = patches + pixel * c.filter_h * c.filter_w * c.channels;
    const int64_t sample = pixel / columns / rows;
    for (int64_t r = 0; r < c.filter_h; ++r) {
      const int64_t h = pixel / columns % rows * c.stride_h + r * c.dilation_h - c.pad_h;
      const int64_t left = pixel % columns * c.stride_w - c.pad_w;
      const bool is_one_run = c.dilation_w == 1 && left >= 0 && left + c.filter_w <= c.width;
      const int64_t taps = is_one_run ? c.filter_w : 1;
      for (int64_t s = 0; s < c.filter_w; s += taps) {
        const int64_t w = left + s * c.dilation_w;
        const bool is_inside = h >= 0 && h < c.height && w >= 0 && w < c.width;
        patch = is_inside
                    ? std::copy_n(image + ((sample * c.height + h) * c.width + w) * c.channels,
                                  taps * c.channels, patch)
                    : std::fill_n(patch, taps * c.channels, 0.0F);
      }
    }
  }
}

}  // namespace

extern "C" Operator* blas_product(void* library, const Product* product) {
  return new_operator([&] {
    const Blas blas(library, *product);
    if (product->batch > 1) {
      return blas.batched_gemm(static_cast<int>(product->batch));
    }
    return product->rows == 1 ? blas.gemv() : blas.gemm();
  });
}

extern "C" Operator* mkl_packed_product(void* library, const Product* product) {
  return new_operator([&] { return Blas(library, *product).packed_gemm(); });
}

extern "C" Operator* mkl_transpose(void* library, int rows, int columns) {
  return new_operator([&] {
    return [=, call = find<MklCopy>(library, "MKL_Somatcopy")](In from, float* to) {
      call('R', 'T', rows, columns, 1, from, columns, to, rows);
    };
  });
}

extern "C" Operator* openblas_transpose(void* library, int rows, int columns) {
  return new_operator([&] {
    return [=, call = find<OpenBlasCopy>(library, "cblas_somatcopy")](In from, float* to) {
      call(row_major, transposed, rows, columns, 1, from, columns, to, rows);
    };
  });
}

/// For one group.
extern "C" Operator* im2col_convolution(void* library, const Convolution* layer, float* patches) {
  return new_operator([&] {
    return
        [c = *layer, patches, gemm = find<Gemm>(library, "cblas_sgemm")](In image, float* result) {
          const auto pixels = static_cast<int>(c.batch * c.rows() * c.columns());
          const auto depth = static_cast<int>(c.filter_h * c.filter_w * c.channels);
          const auto filters = static_cast<int>(c.filters);
          gather_patches(c, image, patches);
          for (int64_t pixel = 0; c.bias != nullptr && pixel < pixels; ++pixel) {
            std::copy_n(c.bias, filters, result + pixel * filters);
          }
          gemm(row_major, as_is, as_is, pixels, filters, depth, 1, patches, depth, c.weights,
               filters, c.bias != nullptr ? 1 : 0, result, filters);
        };
  });
}

}  // namespace weft::bench
