#include "decode.h"
#include "network_harness.h"

namespace {

using app::Vector;

constexpr int steps = 12;
constexpr int past = 9;
constexpr int batch = 2;
constexpr int heads = 3;
constexpr int width = 32;

Vector attend(const Vector& query, const std::vector<Vector>& keys,
              const std::vector<Vector>& values) {
  Vector mean(width);
  double total = 0;
  for (size_t s = 0; s < keys.size(); ++s) {
    const double score = std::inner_product(query.begin(), query.end(), keys[s].begin(), 0.0);
    const double weight = std::exp(score / std::sqrt(width));
    total += weight;
    for (int d = 0; d < width; ++d) {
      mean[d] += weight * values[s][d];
    }
  }
  std::ranges::for_each(mean, [&](double& element) { element /= total; });
  return mean;
}

}  // namespace

int main() {
  const auto start = app::random_buffer<float>({batch, heads, width}, -1, 1, 1);
  const auto past_keys = app::random_buffer<float>({batch, heads, past, width}, -1, 1, 2);
  const auto past_values = app::random_buffer<float>({batch, heads, past, width}, -1, 1, 3);
  const app::Floats wq = app::random_weights({heads, width, width}, 4);
  const app::Floats wk = app::random_weights({heads, width, width}, 5);
  const app::Floats wv = app::random_weights({heads, width, width}, 6);
  const app::Floats wo = app::random_weights({heads, width, width}, 7);

  weft::Buffer<double> expected({steps, batch, heads, width});
  for (int b = 0; b < batch; ++b) {
    for (int a = 0; a < heads; ++a) {
      const auto project = [&](const app::Floats& w, const Vector& x) {
        return app::product(w(a, 0, 0), width, x);
      };
      std::vector<Vector> keys;
      std::vector<Vector> values;
      for (int s = 0; s < past; ++s) {
        keys.push_back(app::vector_at(past_keys(b, a, s, 0), width));
        values.push_back(app::vector_at(past_values(b, a, s, 0), width));
      }
      Vector x = app::vector_at(start(b, a, 0), width);
      for (int t = 0; t < steps; ++t) {
        keys.push_back(project(wk, x));
        values.push_back(project(wv, x));
        const Vector mixed = project(wo, attend(project(wq, x), keys, values));
        for (int d = 0; d < width; ++d) {
          expected(t, b, a, d) = x[d] = std::tanh(x[d] + mixed[d]);
        }
      }
    }
  }

  app::Floats y({steps, batch, heads, width});
  const decode_prepared prepared(wq, wk, wv, wo);
  const auto call = [&] { prepared(start, past_keys, past_values, steps, y); };
  const double flops = y.size() * (8.0 * width + 4.0 * past + 2.0 * (steps + 1));
  return app::check_and_time({"decode, 3 heads of 32, 12 steps, batch 2", 1e-5, flops, "GFLOP/s"},
                             call, y, expected);
}
