#include "harness.h"
#include "matmul.h"

int main() {
  // Sizes that no tile divides, so that the check covers the edges.
  const int rows = 1000;
  const int depth = 777;
  const int columns = 1023;
  const auto a = app::random_buffer<float>({rows, depth}, -1, 1, 1);
  const auto b = app::random_buffer<float>({depth, columns}, -1, 1, 2);
  weft::Buffer<float> c({rows, columns});

  weft::Buffer<double> expected({rows, columns});
  for (int i = 0; i < rows; ++i) {
    for (int k = 0; k < depth; ++k) {
      for (int j = 0; j < columns; ++j) {
        expected(i, j) += double{a(i, k)} * b(k, j);
      }
    }
  }

  const double flops = 2.0 * rows * depth * columns;
  const auto call = [&] { matmul(a, b, c); };
  return app::check_and_time({"matmul 1000 x 777 x 1023", 1e-5, flops, "GFLOP/s"}, call, c,
                             expected);
}
