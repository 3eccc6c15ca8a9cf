// Eigen's sparse operations, as C functions over CSR descriptors with 32-bit indices.
#include <eigen3/Eigen/SparseCore>

#include <weft/sparse.h>

namespace {

template <class T>
using Csr = Eigen::SparseMatrix<T, Eigen::RowMajor>;
using Rows = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class T = double>
Eigen::Map<const Csr<T>> mapped(const weft_sparse* matrix) {
  const weft_level& level = matrix->levels[1];
  return {matrix->shape[0],
          matrix->shape[1],
          level.count,
          static_cast<const int*>(level.starts),
          static_cast<const int*>(level.coordinates),
          static_cast<const T*>(matrix->values)};
}

/// `view` points into the result until the next call.
template <class Expression>
void evaluate(const Expression& expression, weft_sparse* view) {
  static Csr<double> result;
  result = expression;
  view->levels[1].count = result.nonZeros();
  view->levels[1].starts = result.outerIndexPtr();
  view->levels[1].coordinates = result.innerIndexPtr();
  view->values = result.valuePtr();
}

}  // namespace

extern "C" {

void eigen_spmm(const weft_sparse* a, const float* x, float* y, int columns) {
  if (columns == 1) {
    Eigen::Map<Eigen::VectorXf>(y, a->shape[0]).noalias() =
        mapped<float>(a) * Eigen::Map<const Eigen::VectorXf>(x, a->shape[1]);
  } else {
    Eigen::Map<Rows>(y, a->shape[0], columns).noalias() =
        mapped<float>(a) * Eigen::Map<const Rows>(x, a->shape[1], columns);
  }
}

void eigen_spgemm(const weft_sparse* a, const weft_sparse* b, weft_sparse* result) {
  evaluate(mapped(a) * mapped(b), result);
}

void eigen_add(const weft_sparse* a, const weft_sparse* b, weft_sparse* result) {
  evaluate(mapped(a) + mapped(b), result);
}

void eigen_masked_add(const weft_sparse* a, const weft_sparse* b, const weft_sparse* c,
                      weft_sparse* result) {
  evaluate((mapped(a) + mapped(b)).cwiseProduct(mapped(c)), result);
}
}
