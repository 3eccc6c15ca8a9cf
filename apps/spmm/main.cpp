#include "sparse_harness.h"
#include "spmm.h"

int main() {
  const int rows = 10000;
  const int depth = 8000;
  const int columns = 75;  // No vector divides it, so the check covers the edge.
  const app::Rows matrix = app::random_rows(rows, depth, 12, 1);
  const app::Csr<float> a(matrix, depth);
  const auto b = app::random_buffer<float>({depth, columns}, -1, 1, 2);
  weft::Buffer<float> c({rows, columns});

  weft::Buffer<double> expected({rows, columns});
  for (int i = 0; i < rows; ++i) {
    for (const auto& [k, value] : matrix[i]) {
      for (int j = 0; j < columns; ++j) {
        expected(i, j) += value * b(k, j);
      }
    }
  }

  const double flops = 2 * a.entries() * columns;
  const auto call = [&] { spmm(a.view(), b, c); };
  return app::check_and_time({"spmm 10000 x 8000 x 75", 1e-5, flops, "GFLOP/s"}, call, c, expected);
}
