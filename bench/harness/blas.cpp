// MKL and OpenBLAS. They export the same names, so each is loaded into a scope of its own.
#include <dlfcn.h>

#include <stdexcept>
#include <utility>

#include "bench/harness/problem.h"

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
using Gemv = void(int, int, int, int, float, In, int, In, int, float, float*, int);
using PackedSize = size_t(int, int, int, int);
using Pack = void(int, int, int, int, int, int, float, In, int, float*);
using PackedGemm = void(int, int, int, int, int, int, In, int, In, int, float, float*, int);

/// One library's ways to compute c[m, n] = a[m, k] b[k, n].
class Blas {
 public:
  Blas(std::string name, void* library, const Problem& problem)
      : name_(std::move(name)),
        library_(library),
        m_(static_cast<int>(problem.rows)),
        n_(static_cast<int>(problem.columns)),
        k_(static_cast<int>(problem.depth)),
        a_(problem.input.data()),
        b_(problem.weights.data()),
        c_(problem.output.data()) {}

  Contender gemm() const {
    return {Kind::Peer, name_ + " sgemm", [*this, call = find<Gemm>("cblas_sgemm")] {
              call(row_major, as_is, as_is, m_, n_, k_, 1, a_, k_, b_, n_, 0, c_, n_);
            }};
  }

  Contender gemv() const {
    return {Kind::Peer, name_ + " sgemv", [*this, call = find<Gemv>("cblas_sgemv")] {
              call(row_major, transposed, k_, n_, 1, b_, n_, a_, 1, 0, c_, 1);
            }};
  }

  /// With constant weights a caller would be free to store them transposed.
  Contender gemv_by_dot_products() const {
    const Buffer columns(static_cast<size_t>(n_) * k_);
    const double seconds = seconds_taken([&] {
      for (size_t i = 0; i < columns.size(); ++i) {
        columns.data()[i] = b_[i % k_ * n_ + i / k_];
      }
    });
    const auto run = [*this, columns, call = find<Gemv>("cblas_sgemv")] {
      call(row_major, as_is, n_, k_, 1, columns.data(), k_, a_, 1, 0, c_, 1);
    };
    return {Kind::Peer, name_ + " sgemv, transposed", run, seconds};
  }

  Contender packed_gemm() const {
    const size_t bytes = find<PackedSize>("cblas_sgemm_pack_get_size")(right_operand, m_, n_, k_);
    const Buffer panels(bytes / sizeof(float) + 1);
    const double seconds = seconds_taken([&] {
      find<Pack>("cblas_sgemm_pack")(row_major, right_operand, as_is, m_, n_, k_, 1, b_, n_,
                                     panels.data());
    });
    const auto run = [*this, panels, call = find<PackedGemm>("cblas_sgemm_compute")] {
      call(row_major, as_is, packed, m_, n_, k_, a_, k_, panels.data(), n_, 0, c_, n_);
    };
    return {Kind::Peer, name_ + " packed", run, seconds};
  }

 private:
  template <class Function>
  Function* find(const char* symbol) const {
    void* address = dlsym(library_, symbol);
    if (address == nullptr) {
      throw std::runtime_error(name_ + " has no " + symbol);
    }
    return reinterpret_cast<Function*>(address);
  }

  std::string name_;
  void* library_;
  int m_;
  int n_;
  int k_;
  In a_;
  In b_;
  float* c_;
};

struct Library {
  const char* name;
  const char* file;
  int scope;
  bool can_pack;
};

}  // namespace

Contenders blas_peers(const Problem& problem, const std::string& peers) {
  Contenders contenders;
  // MKL puts its parts in the global scope, so OpenBLAS must look for its own names in itself.
  for (const Library& library : {Library{"OpenBLAS", "libopenblas.so", RTLD_DEEPBIND, false},
                                 Library{"MKL", "libmkl_rt.so", RTLD_LOCAL, true}}) {
    const std::string path = peers + "/lib/" + library.file;
    void* handle = problem.is_product() ? dlopen(path.c_str(), RTLD_NOW | library.scope) : nullptr;
    if (handle == nullptr) {
      continue;
    }
    const Blas blas(library.name, handle, problem);
    contenders.push_back(problem.rows == 1 ? blas.gemv() : blas.gemm());
    if (problem.op == Operator::Linear && problem.rows == 1) {
      contenders.push_back(blas.gemv_by_dot_products());
    }
    if (problem.op == Operator::Linear && library.can_pack) {
      contenders.push_back(blas.packed_gemm());
    }
  }
  return contenders;
}

}  // namespace weft::bench
