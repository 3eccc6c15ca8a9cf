#include "nasrnn.h"
#include "network_harness.h"

namespace {

using app::sigmoid;
using app::Vector;

constexpr int steps = 40;
constexpr int batch = 3;
constexpr int inputs = 48;
constexpr int width = 64;

void step(const Vector& fed, const Vector& kept, Vector& h, Vector& c) {
  for (int j = 0; j < width; ++j) {
    const auto g = [&](int gate) { return fed[gate * width + j] + kept[gate * width + j]; };
    const double both = fed[3 * width + j] * kept[3 * width + j];
    const double first = std::tanh(sigmoid(g(0)) * std::max(g(1), 0.0));
    const double second = std::tanh(sigmoid(g(2)) + std::max(both, 0.0));
    const double third = std::tanh(std::tanh(g(4)) * sigmoid(g(5)));
    const double fourth = sigmoid(std::tanh(g(6)) + sigmoid(g(7)));
    c[j] = std::tanh(first + c[j]) * second;
    h[j] = std::tanh(c[j] * std::tanh(third + fourth));
  }
}

}  // namespace

int main() {
  const auto x = app::random_buffer<float>({steps, batch, inputs}, -1, 1, 1);
  const app::Floats wx = app::random_weights({8 * width, inputs}, 2);
  const app::Floats wh = app::random_weights({8 * width, width}, 3);

  weft::Buffer<double> expected({batch, width});
  for (int b = 0; b < batch; ++b) {
    Vector h(width);
    Vector c(width);
    for (int t = 0; t < steps; ++t) {
      step(app::product(wx(0, 0), 8 * width, app::vector_at(x(t, b, 0), inputs)),
           app::product(wh(0, 0), 8 * width, h), h, c);
    }
    std::ranges::copy(h, &expected(b, 0));
  }

  app::Floats last({batch, width});
  const nasrnn_prepared prepared(wx, wh);
  const double flops = 2.0 * steps * batch * (wx.size() + wh.size());
  return app::check_and_time(
      {"nasrnn, 64 wide, 40 steps, batch 3", 1e-5, flops, "GFLOP/s"}, [&] { prepared(x, last); },
      last, expected);
}
