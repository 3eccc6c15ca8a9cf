#include "sddmm.h"
#include "sparse_harness.h"

int main() {
  const int rows = 20000;
  const int columns = 15000;
  const int rank = 50;
  app::Rows matrix = app::random_rows(rows, columns, 10, 1);
  const app::Csr<float> mask(matrix, columns);
  const auto u = app::random_buffer<float>({rows, rank}, -1, 1, 2);
  const auto v = app::random_buffer<float>({columns, rank}, -1, 1, 3);
  weft::SparseBuffer<float, 2> sampled;

  for (int i = 0; i < rows; ++i) {
    for (auto& [j, value] : matrix[i]) {
      double product = 0;
      for (int r = 0; r < rank; ++r) {
        product += double{u(i, r)} * v(j, r);
      }
      value *= product;
    }
  }

  const double flops = 2 * mask.entries() * rank;
  const auto call = [&] { sddmm(mask.view(), u, v, sampled); };
  return app::check_and_time({"sddmm 20000 x 15000 x 50", 1e-5, flops, "GFLOP/s"}, call, sampled,
                             app::Csr<double>(matrix, columns));
}
