#include "harness.h"
#include "rmsnorm.h"

int main() {
  const int rows = 2048;
  const int width = 768;
  const float eps = 1e-6F;
  const auto x = app::random_buffer<float>({rows, width}, -1, 1, 1);
  const auto w = app::random_buffer<float>({width}, 0.5, 1.5, 2);
  weft::Buffer<float> y({rows, width});

  weft::Buffer<double> expected({rows, width});
  for (int n = 0; n < rows; ++n) {
    double squares = 0;
    for (int k = 0; k < width; ++k) {
      squares += double{x(n, k)} * x(n, k);
    }
    for (int d = 0; d < width; ++d) {
      expected(n, d) = x(n, d) / std::sqrt((squares / width) + eps) * w(d);
    }
  }

  const double bytes = 2.0 * sizeof(float) * rows * width;
  const auto call = [&] { rmsnorm(x, w, eps, y); };
  return app::check_and_time({"rmsnorm 2048 x 768", 1e-5, bytes, "GB/s"}, call, y, expected);
}
