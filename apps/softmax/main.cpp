#include "harness.h"
#include "softmax.h"

int main() {
  const int rows = 2048;
  const int width = 1024;
  const auto x = app::random_buffer<float>({rows, width}, -8, 8, 1);
  weft::Buffer<float> y({rows, width});

  weft::Buffer<double> expected({rows, width});
  for (int n = 0; n < rows; ++n) {
    double total = 0;
    for (int k = 0; k < width; ++k) {
      total += std::exp(double{x(n, k)});
    }
    for (int d = 0; d < width; ++d) {
      expected(n, d) = std::exp(double{x(n, d)}) / total;
    }
  }

  const double bytes = 2.0 * sizeof(float) * rows * width;
  const auto call = [&] { softmax(x, y); };
  return app::check_and_time({"softmax 2048 x 1024", 1e-5, bytes, "GB/s"}, call, y, expected);
}
