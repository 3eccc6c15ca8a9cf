#include <utility>

#include "harness.h"
#include "heat.h"

int main() {
  const int height = 700;
  const int width = 900;
  const int steps = 50;
  const float rate = 0.2F;
  const auto start = app::random_buffer<float>({height, width}, 0, 100, 1);
  weft::Buffer<float> end({height, width});

  weft::Buffer<double> expected({height, width});
  weft::Buffer<double> before({height, width});
  std::ranges::copy(start, expected.begin());
  std::ranges::copy(start, before.begin());
  for (int t = 0; t < steps; ++t) {
    std::swap(before, expected);
    for (int y = 1; y < height - 1; ++y) {
      for (int x = 1; x < width - 1; ++x) {
        const double around =
            before(y - 1, x) + before(y + 1, x) + before(y, x - 1) + before(y, x + 1);
        expected(y, x) = before(y, x) + (rate * (around - (4 * before(y, x))));
      }
    }
  }

  const double points = 1.0 * steps * height * width;
  const auto call = [&] { heat(start, steps, rate, end); };
  return app::check_and_time({"heat 700 x 900, 50 steps", 1e-5, points, "Gpoints/s"}, call, end,
                             expected);
}
