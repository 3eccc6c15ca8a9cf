#include <cmath>
#include <string>
#include <utility>

#include "harness.h"
#include "lstm.h"

namespace {

using Floats = weft::Buffer<float>;
using Doubles = weft::Buffer<double>;

constexpr int steps = 32;
constexpr int batch = 3;
constexpr int inputs = 80;
constexpr int width = 128;
constexpr int layers = 3;

double sigmoid(double x) {
  return 1 / (1 + std::exp(-x));
}

Floats random_weights(std::vector<int64_t> shape, int seed) {
  const double limit = 1 / std::sqrt(width);
  return app::random_buffer<float>(std::move(shape), -limit, limit, seed);
}

struct Network {
  int directions;
  Floats x = app::random_buffer<float>({steps, batch, inputs}, -1, 1, 1);
  Floats h0 = app::random_buffer<float>({layers, directions, batch, width}, -1, 1, 2);
  Floats c0 = app::random_buffer<float>({layers, directions, batch, width}, -1, 1, 3);
  Floats w_first = random_weights({directions, 4 * width, inputs}, 4);
  Floats w_ih = random_weights({layers - 1, directions, 4 * width, directions, width}, 5);
  Floats w_hh = random_weights({layers, directions, 4 * width, width}, 6);
  Floats b_ih = random_weights({layers, directions, 4 * width}, 7);
  Floats b_hh = random_weights({layers, directions, 4 * width}, 8);
};

template <class T>
struct Results {
  int directions;
  weft::Buffer<T> y{{steps, batch, directions, width}};
  weft::Buffer<T> hn{{layers, directions, batch, width}};
  weft::Buffer<T> cn{{layers, directions, batch, width}};
};

/// One sequence through one layer in one direction. `below` is the output of the layer before.
void run_plainly(const Network& net, int l, int d, int b, const Doubles& below,
                 Results<double>& out) {
  for (int j = 0; j < width; ++j) {
    out.hn(l, d, b, j) = net.h0(l, d, b, j);
    out.cn(l, d, b, j) = net.c0(l, d, b, j);
  }
  std::vector<double> gates(4 * width);
  for (int s = 0; s < steps; ++s) {
    const int t = d == 0 ? s : steps - 1 - s;
    for (int q = 0; q < 4 * width; ++q) {
      gates[q] = double{net.b_ih(l, d, q)} + net.b_hh(l, d, q);
      for (int k = 0; k < (l == 0 ? inputs : net.directions * width); ++k) {
        gates[q] += l == 0 ? double{net.w_first(d, q, k)} * net.x(t, b, k)
                           : net.w_ih(l - 1, d, q, k / width, k % width) *
                                 below(t, b, k / width, k % width);
      }
      for (int k = 0; k < width; ++k) {
        gates[q] += net.w_hh(l, d, q, k) * out.hn(l, d, b, k);
      }
    }
    for (int j = 0; j < width; ++j) {
      double& c = out.cn(l, d, b, j);
      c = (sigmoid(gates[width + j]) * c) + (sigmoid(gates[j]) * std::tanh(gates[(2 * width) + j]));
      out.y(t, b, d, j) = out.hn(l, d, b, j) = sigmoid(gates[(3 * width) + j]) * std::tanh(c);
    }
  }
}

int check(int directions) {
  const Network net{directions};
  Results<double> expected{directions};
  Doubles below({steps, batch, directions, width});
  for (int l = 0; l < layers; ++l) {
    std::swap(below, expected.y);
    for (int d = 0; d < directions; ++d) {
      for (int b = 0; b < batch; ++b) {
        run_plainly(net, l, d, b, below, expected);
      }
    }
  }

  Results<float> out{directions};
  const lstm_prepared prepared(net.w_first, net.w_ih, net.w_hh, net.b_ih, net.b_hh);
  const auto call = [&] { prepared(net.x, net.h0, net.c0, out.y, out.hn, out.cn); };
  call();
  const double error = app::relative_error(out.y.data(), expected.y.data(), out.y.size()) +
                       app::relative_error(out.hn.data(), expected.hn.data(), out.hn.size()) +
                       app::relative_error(out.cn.data(), expected.cn.data(), out.cn.size());
  const double flops =
      2.0 * steps * batch * (net.w_first.size() + net.w_ih.size() + net.w_hh.size());
  const std::string title = std::string(directions == 1 ? "" : "bidirectional ") +
                            "lstm, 3 layers of 128, 32 steps, batch 3";
  return app::report_and_time({title.c_str(), 1e-5, flops, "GFLOP/s"}, call, error);
}

}  // namespace

int main() {
  return check(1) != 0 ? 1 : check(2);
}
