#include "bench/gpu/peers.h"

#if __has_include(<cublas_v2.h>) && __has_include(<cusparse.h>)

#include <cublas_v2.h>
#include <cusparse.h>
#include <dlfcn.h>

#include <algorithm>
#include <string>
#include <vector>

#include <type_traits>
#include "bench/gpu/device.h"

/// Calls a function of a library, with the types that its header gives.
#define CALL(library, function, ...) \
  check(find<decltype(function)>(library(), #function)(__VA_ARGS__), #function)

namespace suite {
namespace {

constexpr float one = 1;
constexpr float zero = 0;

void* open(std::initializer_list<const char*> names) {
  if (is_simulated()) {
    throw Missing("it cannot run on the simulator");
  }
  for (const char* name : names) {
    if (void* library = dlopen(name, RTLD_LAZY)) {
      return library;
    }
  }
  throw Missing(dlerror());
}

void* cublas() {
  static void* const library = open({"libcublas.so.13", "libcublas.so.12"});
  return library;
}

void* cusparse() {
  static void* const library = open({"libcusparse.so.12"});
  return library;
}

template <class Function>
Function* find(void* library, const char* name) {
  void* function = dlsym(library, name);
  if (function == nullptr) {
    throw Missing(std::string("it has no ") + name);
  }
  return reinterpret_cast<Function*>(function);
}

void check(int status, const char* name) {
  if (status != 0) {
    throw Missing(std::string(name) + " failed with status " + std::to_string(status));
  }
}

cusparseHandle_t sparse_handle() {
  static cusparseHandle_t handle = nullptr;
  if (handle == nullptr) {
    CALL(cusparse, cusparseCreate, &handle);
  }
  return handle;
}

/// Preprocessing is recorded in the description, so each algorithm needs its own.
cusparseSpMatDescr_t describe(const Csr& a) {
  cusparseSpMatDescr_t matrix = nullptr;
  CALL(cusparse, cusparseCreateCsr, &matrix, a.side, a.side, a.entries, a.starts, a.columns,
       a.values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F);
  return matrix;
}

Call times_vector(const Csr& a, float* x, float* y, cusparseSpMVAlg_t algorithm) {
  cusparseSpMatDescr_t matrix = describe(a);
  cusparseDnVecDescr_t in = nullptr;
  cusparseDnVecDescr_t out = nullptr;
  CALL(cusparse, cusparseCreateDnVec, &in, a.side, x, CUDA_R_32F);
  CALL(cusparse, cusparseCreateDnVec, &out, a.side, y, CUDA_R_32F);
#define OPERANDS                                                                               \
  sparse_handle(), CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, in, &zero, out, CUDA_R_32F, \
      algorithm
  size_t bytes = 0;
  CALL(cusparse, cusparseSpMV_bufferSize, OPERANDS, &bytes);
  const DeviceMemory space = allocate(bytes);
  try {
    CALL(cusparse, cusparseSpMV_preprocess, OPERANDS, space.get());
  } catch (const Missing&) {  // NOLINT(bugprone-empty-catch): older versions do without.
  }
  return [=] { CALL(cusparse, cusparseSpMV, OPERANDS, space.get()); };
#undef OPERANDS
}

Call times_matrix(const Csr& a, int width, float* x, float* y, cusparseSpMMAlg_t algorithm) {
  cusparseSpMatDescr_t matrix = describe(a);
  cusparseDnMatDescr_t in = nullptr;
  cusparseDnMatDescr_t out = nullptr;
  CALL(cusparse, cusparseCreateDnMat, &in, a.side, width, width, x, CUDA_R_32F, CUSPARSE_ORDER_ROW);
  CALL(cusparse, cusparseCreateDnMat, &out, a.side, width, width, y, CUDA_R_32F,
       CUSPARSE_ORDER_ROW);
#define OPERANDS                                                                             \
  sparse_handle(), CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, \
      matrix, in, &zero, out, CUDA_R_32F, algorithm
  size_t bytes = 0;
  CALL(cusparse, cusparseSpMM_bufferSize, OPERANDS, &bytes);
  const DeviceMemory space = allocate(bytes);
  CALL(cusparse, cusparseSpMM_preprocess, OPERANDS, space.get());
  return [=] { CALL(cusparse, cusparseSpMM, OPERANDS, space.get()); };
#undef OPERANDS
}

/// An algorithm that refuses the operands is left out, unless all do.
template <class Algorithm, class Prepare>
Call fastest(std::initializer_list<Algorithm> algorithms, Prepare prepare) {
  Call best;
  double best_seconds = 0;
  std::string refusal;
  for (const Algorithm algorithm : algorithms) {
    try {
      const Call call = prepare(algorithm);
      call();
      if (const double seconds = seconds_per_call(call, 10); !best || seconds < best_seconds) {
        best = call;
        best_seconds = seconds;
      }
    } catch (const Missing& missing) {
      refusal = missing.what();
    }
  }
  return best ? best : throw Missing(refusal);
}

}  // namespace

Call cublas_product(int side, bool is_half, const void* a, const void* b, float* c) {
  cublasHandle_t handle = nullptr;
  CALL(cublas, cublasCreate_v2, &handle);
  const cudaDataType type = is_half ? CUDA_R_16F : CUDA_R_32F;
  // The header has a second function of this name, for C++.
  using Product =
      cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                     const void*, const void*, cudaDataType, int, const void*, cudaDataType, int,
                     const void*, void*, cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t);
  static_assert(std::is_same_v<decltype(static_cast<Product*>(cublasGemmEx)), Product*>);
  auto* product = find<Product>(cublas(), "cublasGemmEx");
  // cuBLAS is column-major, so it computes the transpose, as b times a. This mode never uses TF32.
  return [=] {
    check(product(handle, CUBLAS_OP_N, CUBLAS_OP_N, side, side, side, &one, b, type, side, a, type,
                  side, &zero, c, CUDA_R_32F, side, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
          "cublasGemmEx");
  };
}

Call cusparse_product(const Csr& matrix, int width, float* x, float* y) {
  if (width == 1) {
    return fastest({CUSPARSE_SPMV_CSR_ALG1, CUSPARSE_SPMV_CSR_ALG2},
                   [&](auto algorithm) { return times_vector(matrix, x, y, algorithm); });
  }
  return fastest({CUSPARSE_SPMM_CSR_ALG1, CUSPARSE_SPMM_CSR_ALG2, CUSPARSE_SPMM_CSR_ALG3},
                 [&](auto algorithm) { return times_matrix(matrix, width, x, y, algorithm); });
}

}  // namespace suite

#else

namespace suite {

Call cublas_product(int /*side*/, bool /*is_half*/, const void* /*a*/, const void* /*b*/,
                    float* /*c*/) {
  throw Missing("the suite was built without its header");
}

Call cusparse_product(const Csr& /*matrix*/, int /*width*/, float* /*x*/, float* /*y*/) {
  throw Missing("the suite was built without its header");
}

}  // namespace suite

#endif
