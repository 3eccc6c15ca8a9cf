#include <string>

#include "network_harness.h"
#include "seq2seq.h"

namespace {

using app::sigmoid;
using app::Vector;

constexpr int limit = 200;
constexpr int batch = 4;
constexpr int width = 48;
constexpr int vocabulary = 101;

struct Decoder {
  app::Floats embedding = app::random_buffer<float>({vocabulary, width}, -2, 2, 1);
  app::Floats wx = app::random_weights({4 * width, width}, 2);
  app::Floats wh = app::random_weights({4 * width, width}, 3);
  app::Floats bias = app::random_weights({4 * width}, 4);
  app::Floats w_out = app::random_weights({vocabulary, width}, 5);
  app::Floats bias_out{vocabulary};

  int next_word(int word, Vector& h, Vector& c) const {
    const Vector x = app::vector_at(embedding(word, 0), width);
    const Vector fed = app::product(wx(0, 0), 4 * width, x, bias.data());
    const Vector kept = app::product(wh(0, 0), 4 * width, h);
    for (int j = 0; j < width; ++j) {
      const auto g = [&](int gate) { return fed[gate * width + j] + kept[gate * width + j]; };
      c[j] = sigmoid(g(1)) * c[j] + sigmoid(g(0)) * std::tanh(g(2));
      h[j] = sigmoid(g(3)) * std::tanh(c[j]);
    }
    const Vector score = app::product(w_out(0, 0), vocabulary, h, bias_out.data());
    return static_cast<int>(std::ranges::max_element(score) - score.begin());
  }
};

}  // namespace

int main() {
  Decoder net;
  net.bias_out(0) = 0.25;  // So that sentences end.
  const auto h0 = app::random_buffer<float>({batch, width}, -1, 1, 6);
  const auto c0 = app::random_buffer<float>({batch, width}, -1, 1, 7);

  weft::Buffer<double> expected({limit, batch});
  int longest = 0;
  for (int b = 0; b < batch; ++b) {
    Vector h = app::vector_at(h0(b, 0), width);
    Vector c = app::vector_at(c0(b, 0), width);
    for (int t = 0, word = 1; t < limit && word != 0; ++t) {
      expected(t, b) = word = net.next_word(word, h, c);
      longest = std::max(longest, word != 0 ? t + 1 : t);
    }
  }

  weft::Buffer<int64_t> words({limit, batch});
  weft::Buffer<int64_t> steps;
  const seq2seq_prepared prepared(net.embedding, net.wx, net.wh, net.bias, net.w_out, net.bias_out);
  const auto call = [&] { prepared(h0, c0, limit, words, steps); };
  call();
  const double error = app::relative_error(words.data(), expected.data(), words.size()) +
                       static_cast<double>(std::abs(steps() - longest));
  const std::string title = "seq2seq, 48 wide, batch 4, " + std::to_string(steps()) + " steps";
  const double flops = 2.0 * longest * batch * (2 * net.wx.size() + net.w_out.size());
  return app::report_and_time({title.c_str(), 0, flops, "GFLOP/s"}, call, error);
}
