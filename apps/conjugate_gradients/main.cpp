#include <string>

#include "conjugate_gradients.h"
#include "sparse_harness.h"

namespace {

/// Poisson's equation on a square grid.
app::Rows laplacian(int side) {
  app::Rows matrix(side * side);
  for (int i = 0; i < side * side; ++i) {
    matrix[i][i] = 4;
    if (i % side > 0) {
      matrix[i][i - 1] = matrix[i - 1][i] = -1;
    }
    if (i >= side) {
      matrix[i][i - side] = matrix[i - side][i] = -1;
    }
  }
  return matrix;
}

}  // namespace

int main() {
  const int side = 40;
  const int unknowns = side * side;
  const int limit = 1000;
  const app::Rows matrix = laplacian(side);
  const app::Csr<double> a(matrix, unknowns);
  const auto expected = app::random_buffer<double>({unknowns}, -1, 1, 1);
  weft::Buffer<double> b({unknowns});
  for (int i = 0; i < unknowns; ++i) {
    for (const auto& [j, value] : matrix[i]) {
      b(i) += value * expected(j);
    }
  }

  weft::Buffer<double> solution({unknowns});
  weft::Buffer<int64_t> steps;
  const conjugate_gradients_prepared prepared(a.view());
  const auto call = [&] { prepared(b, 1e-10, limit, solution, steps); };
  call();
  const double error =
      steps() < limit ? app::relative_error(solution.data(), expected.data(), unknowns) : 1;
  const std::string title =
      "conjugate_gradients, 1600 unknowns, " + std::to_string(steps()) + " steps";
  const double flops = static_cast<double>(steps()) * (2 * a.entries() + 10 * unknowns);
  return app::report_and_time({title.c_str(), 1e-7, flops, "GFLOP/s"}, call, error);
}
