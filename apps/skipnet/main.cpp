#include <string>

#include "network_harness.h"
#include "skipnet.h"

namespace {

using app::Vector;

constexpr int blocks = 15;
constexpr int batch = 10;
constexpr int width = 48;
constexpr int hidden = 80;

struct Network {
  app::Floats policy = app::random_weights({blocks, width}, 1);
  app::Floats gate = app::random_weights({blocks, width}, 2);
  app::Floats gate_bias = app::random_buffer<float>({blocks}, 0, 1, 3);
  app::Floats w1 = app::random_weights({blocks, hidden, width}, 4);
  app::Floats w2 = app::random_weights({blocks, width, hidden}, 5);
  app::Floats judge = app::random_weights({width}, 6);
  app::Floats judge_bias{blocks};

  /// Says whether the block ran.
  bool offer_block(int l, const Vector& x, Vector& h) const {
    if (app::dot(policy(l, 0), x) <= 0 || app::dot(gate(l, 0), h) + gate_bias(l) <= 0) {
      return false;
    }
    Vector active = app::product(w1(l, 0, 0), hidden, h);
    std::ranges::for_each(active, [](double& element) { element = std::max(element, 0.0); });
    std::ranges::transform(h, app::product(w2(l, 0, 0), width, active), h.begin(), std::plus());
    return true;
  }
};

}  // namespace

int main() {
  Network net;
  for (int l = 0; l < blocks; ++l) {
    net.judge_bias(l) = static_cast<float>(2 * (l - 9));  // Confidence grows with depth.
  }
  const auto x = app::random_buffer<float>({batch, width}, -1, 1, 7);

  std::vector<Vector> h;
  for (int b = 0; b < batch; ++b) {
    h.push_back(app::vector_at(x(b, 0), width));
  }
  int exit = 0;
  int blocks_run = 0;
  const auto is_confident = [&](const Vector& sample) {
    return app::dot(net.judge(0), sample) + net.judge_bias(exit) > 0;
  };
  for (; exit < blocks && !std::ranges::all_of(h, is_confident); ++exit) {
    for (int b = 0; b < batch; ++b) {
      blocks_run += net.offer_block(exit, app::vector_at(x(b, 0), width), h[b]) ? 1 : 0;
    }
  }
  const Vector expected = std::accumulate(h.begin(), h.end(), Vector(), app::concatenated);

  app::Floats y({batch, width});
  weft::Buffer<int64_t> depth;
  const skipnet_prepared prepared(net.policy, net.gate, net.gate_bias, net.w1, net.w2, net.judge,
                                  net.judge_bias);
  const auto call = [&] { prepared(x, y, depth); };
  call();
  const double error = app::relative_error(y.data(), expected.data(), y.size()) +
                       static_cast<double>(std::abs(depth() - exit));
  const std::string title = "skipnet, batch 10, left after " + std::to_string(depth()) + " of 15";
  return app::report_and_time({title.c_str(), 1e-5, 4.0 * blocks_run * width * hidden, "GFLOP/s"},
                              call, error);
}
