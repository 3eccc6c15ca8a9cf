// What the apps about low rank share: a sparse matrix, two factors, and the error of their product.
#pragma once

#include "sparse_harness.h"

namespace app {

struct LowRank {
  static constexpr int rows = 1500;
  static constexpr int columns = 1200;
  static constexpr int rank = 10;

  double error(int i, int j) const {
    const auto entry = matrix[i].find(j);
    double difference = entry != matrix[i].end() ? entry->second : 0;
    for (int r = 0; r < rank; ++r) {
      difference -= u(i, r) * v(j, r);
    }
    return difference;
  }

  Rows matrix = random_rows(rows, columns, 12, 1);
  Csr<double> x{matrix, columns};
  weft::Buffer<double> u = random_buffer<double>({rows, rank}, -0.2, 0.2, 2);
  weft::Buffer<double> v = random_buffer<double>({columns, rank}, -0.2, 0.2, 3);
};

}  // namespace app
