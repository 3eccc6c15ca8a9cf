#include "sparse_harness.h"
#include "spmv.h"

int main() {
  const int rows = 50000;
  const int columns = 40000;
  const app::Rows matrix = app::random_rows(rows, columns, 12, 1);
  const app::Csr<double> a(matrix, columns);
  const auto x = app::random_buffer<double>({columns}, -1, 1, 2);
  weft::Buffer<double> y({rows});

  weft::Buffer<double> expected({rows});
  for (int i = 0; i < rows; ++i) {
    for (const auto& [j, value] : matrix[i]) {
      expected(i) += value * x(j);
    }
  }

  const auto call = [&] { spmv(a.view(), x, y); };
  return app::check_and_time({"spmv 50000 x 40000", 1e-12, 2 * a.entries(), "GFLOP/s"}, call, y,
                             expected);
}
