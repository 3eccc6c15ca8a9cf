#include "blur.h"
#include "harness.h"

int main() {
  const int height = 1080;
  const int width = 1920;
  const auto img = app::random_buffer<uint16_t>({height, width}, 0, 65535, 1);
  weft::Buffer<uint16_t> out({height, width});

  const auto pixel = [&](int y, int x) {
    return int{img(std::clamp(y, 0, height - 1), std::clamp(x, 0, width - 1))};
  };
  const auto across = [&](int y, int x) {
    return (pixel(y, x - 1) + pixel(y, x) + pixel(y, x + 1)) / 3;
  };
  weft::Buffer<double> expected({height, width});
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const int mean = (across(y - 1, x) + across(y, x) + across(y + 1, x)) / 3;
      expected(y, x) = mean;
    }
  }

  const double bytes = 2.0 * sizeof(uint16_t) * height * width;
  const auto call = [&] { blur(img, out); };
  return app::check_and_time({"blur 1080 x 1920", 0, bytes, "GB/s"}, call, out, expected);
}
