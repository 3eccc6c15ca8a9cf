#include "sparse_harness.h"
#include "spgemm.h"

int main() {
  const int rows = 10000;
  const int depth = 9000;
  const int columns = 11000;
  const app::Rows left = app::random_rows(rows, depth, 7, 1);
  const app::Rows right = app::random_rows(depth, columns, 7, 2);
  const app::Csr<double> a(left, depth);
  const app::Csr<double> b(right, columns);
  weft::SparseBuffer<double, 2> c;

  app::Rows expected(rows);
  double flops = 0;
  for (int i = 0; i < rows; ++i) {
    for (const auto& [k, scale] : left[i]) {
      for (const auto& [j, value] : right[k]) {
        expected[i][j] += scale * value;
        flops += 2;
      }
    }
  }

  const auto call = [&] { spgemm(a.view(), b.view(), c); };
  return app::check_and_time({"spgemm 10000 x 9000 x 11000", 1e-12, flops, "GFLOP/s"}, call, c,
                             app::Csr<double>(expected, columns));
}
