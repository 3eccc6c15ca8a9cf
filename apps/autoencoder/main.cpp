#include "autoencoder.h"
#include "network_harness.h"

int main() {
  const int width = 48;
  const app::Forest forest(3, 16);
  const auto leaf = app::random_buffer<float>({forest.size, width}, -1, 1, 1);
  const app::Floats w_in = app::random_weights({width, 2 * width}, 2);
  const app::Floats bias_in = app::random_weights({width}, 3);
  const app::Floats w_out = app::random_weights({2 * width, width}, 4);
  const app::Floats bias_out = app::random_weights({2 * width}, 5);

  std::vector<app::Vector> codes(forest.size);
  app::Vector losses(forest.size);
  for (const int n : forest.order) {
    if (forest.left(n) < 0) {
      codes[n] = app::vector_at(leaf(n, 0), width);
      continue;
    }
    const app::Vector children = app::concatenated(codes[forest.left(n)], codes[forest.right(n)]);
    codes[n] = app::product(w_in(0, 0), width, children, bias_in.data());
    std::ranges::for_each(codes[n], [](double& element) { element = std::tanh(element); });
    const app::Vector decoded = app::product(w_out(0, 0), 2 * width, codes[n], bias_out.data());
    for (int k = 0; k < 2 * width; ++k) {
      losses[n] += std::pow(decoded[k] - children[k], 2);
    }
  }
  const auto expected =
      std::accumulate(codes.begin(), codes.end(), app::Vector(), app::concatenated);

  app::Floats code({forest.size, width});
  app::Floats loss({forest.size});
  const autoencoder_prepared prepared(w_in, bias_in, w_out, bias_out);
  const auto call = [&] { prepared(leaf, forest.left, forest.right, code, loss); };
  call();
  const double error = app::relative_error(code.data(), expected.data(), code.size()) +
                       app::relative_error(loss.data(), losses.data(), loss.size());
  const double flops = 1.0 * forest.size * (w_in.size() + w_out.size());
  return app::report_and_time({"autoencoder, 3 trees of 31 nodes, 48 wide", 1e-5, flops, "GFLOP/s"},
                              call, error);
}
