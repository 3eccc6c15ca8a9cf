#include "low_precision/tour.h"
#include "sparse_harness.h"

namespace app {
namespace {

constexpr int outputs = 256;
constexpr int channels = 64;
constexpr int inputs = 9 * channels;
constexpr int side = 16;
constexpr int batch = side * side;

struct Pruned {
  Pruned() {
    for (auto& row : rows) {
      for (auto& [column, weight] : row) {
        weight = std::round(weight * 127);
      }
    }
  }

  /// `x[inputs, batch]`
  Reals times(const Reals& x, double scale) const {
    Reals y({outputs, batch});
    for (int at = 0; at < outputs * batch; ++at) {
      for (const auto& [k, weight] : rows[at / batch]) {
        y.data()[at] += weight * scale * x(k, at % batch);
      }
    }
    return y;
  }

  Rows rows = random_rows(outputs, inputs, inputs / 10.0, 1);
  weft::Buffer<float> no_bias{outputs};
};

/// Row `k` holds what tap `k` of a 3 x 3 filter meets at each pixel.
Reals patches_of(const weft::Buffer<float>& image) {
  Reals patches({inputs, batch});
  for (int at = 0; at < inputs * batch; ++at) {
    const int k = at / batch;
    const int h = at % batch / side + k / 3 % 3 - 1;
    const int w = at % side + k % 3 - 1;
    patches.data()[at] = std::min(h, w) >= 0 && std::max(h, w) < side ? image(0, k / 9, h, w) : 0;
  }
  return patches;
}

}  // namespace

int pruned_layers() {
  const Pruned w;
  const Csr<float> floats(w.rows, inputs);
  const Csr<int8_t> bytes(w.rows, inputs);
  const double operations = 2 * floats.entries() * batch;
  weft::Buffer<float> y({outputs, batch});

  const auto x = random_buffer<float>({inputs, batch}, -1, 1, 2);
  const weft::Function on_floats = compiled("pruned_floats").prepare(floats.view(), w.no_bias);
  int failures = check_and_time(
      {"90% sparse f32 weights", 1e-5, operations, "GFLOP/s"}, [&] { on_floats(x, y); }, y,
      w.times(converted<double>(x), 1));

  const auto codes = random_buffer<uint8_t>({inputs, batch}, 0, 256, 3);
  const Coding of_x{0.02, 60};
  const weft::Function on_bytes = compiled("pruned_bytes").prepare(bytes.view(), 0.5F, w.no_bias);
  failures += check_and_time(
      {"90% sparse i8 weights", 1e-6, operations, "GOP/s"},
      [&] { on_bytes(codes, of_x.scale, of_x.zero, y); }, y,
      w.times(of_x.decode(converted<double>(codes)), 0.5));

  const auto image = random_buffer<float>({1, channels, side, side}, -1, 1, 4);
  weft::Buffer<float> result({1, outputs, side, side});
  const weft::Function on_images = compiled("pruned_convolution").prepare(floats.view());
  return failures + check_and_time(
                        {"90% sparse 3 x 3 filter", 1e-5, operations, "GFLOP/s"},
                        [&] { on_images(image, result); }, result, w.times(patches_of(image), 1));
}

}  // namespace app
