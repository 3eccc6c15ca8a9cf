#include "network_harness.h"
#include "tree_lstm.h"

int main() {
  const int inputs = 40;
  const int width = 32;
  const app::Forest forest(3, 16);
  const auto x = app::random_buffer<float>({forest.size, inputs}, -1, 1, 1);
  const app::Floats w_leaf = app::random_weights({3 * width, inputs}, 2);
  const app::Floats bias_leaf = app::random_weights({3 * width}, 3);
  const app::Floats w = app::random_weights({5 * width, 2 * width}, 4);
  const app::Floats bias = app::random_weights({5 * width}, 5);

  std::vector<app::Vector> states(forest.size, app::Vector(width));
  weft::Buffer<double> c({forest.size, width});
  weft::Buffer<double> expected({forest.size, width});
  for (const int n : forest.order) {
    const int left = forest.left(n);
    const int right = forest.right(n);
    const app::Vector g =
        left < 0 ? app::product(w_leaf(0, 0), 3 * width, app::vector_at(x(n, 0), inputs),
                                bias_leaf.data())
                 : app::product(w(0, 0), 5 * width, app::concatenated(states[left], states[right]),
                                bias.data());
    for (int j = 0; j < width; ++j) {
      const auto gate = [&](int number) { return app::sigmoid(g[number * width + j]); };
      c(n, j) = gate(0) * std::tanh(g[width + j]) +
                (left < 0 ? 0 : gate(3) * c(left, j) + gate(4) * c(right, j));
      expected(n, j) = states[n][j] = gate(2) * std::tanh(c(n, j));
    }
  }

  app::Floats h({forest.size, width});
  const tree_lstm_prepared prepared(w_leaf, bias_leaf, w, bias);
  const auto call = [&] { prepared(x, forest.left, forest.right, h); };
  const double flops = 1.0 * forest.size * (w_leaf.size() + w.size());
  return app::check_and_time({"tree_lstm, 3 trees of 31 nodes, 32 wide", 1e-5, flops, "GFLOP/s"},
                             call, h, expected);
}
