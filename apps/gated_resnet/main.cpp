#include <string>

#include "gated_resnet.h"
#include "network_harness.h"
#include "plain_convolution.h"

namespace {

using app::Floats;
using app::Image;

constexpr int batch = 4;

Floats random_filters(std::vector<int64_t> shape, int seed) {
  const double limit = 0.5 / std::sqrt(static_cast<double>(shape[shape.size() - 2]));
  return app::random_buffer<float>(std::move(shape), -limit, limit, seed);
}

/// With the filter and the bias that start at those elements.
Image layer(const Image& x, const float& filter, const float* bias, int channels, int stride = 1) {
  const auto weight = [&](int r, int s, int c, int m) {
    return (&filter)[((r * 3 + s) * x.shape()[2] + c) * channels + m];
  };
  return app::changed(app::convolve(x, weight, 3, channels, stride),
                      [&](double sum, int64_t m) { return sum + (bias != nullptr ? bias[m] : 0); });
}

Image relu(const Image& x) {
  return app::changed(x, [](double value, int64_t /*channel*/) { return std::max(value, 0.0); });
}

struct Gated {
  /// Counts the blocks that ran.
  Image operator()(Image x, int& blocks_run) const {
    for (int l = 0; l < blocks; ++l) {
      if (app::dot(gate(l, 0), app::channel_means(x)) > 0) {
        const Image hidden = relu(layer(x, f(l, 0, 0, 0, 0, 0), &bias(l, 0, 0), channels));
        x = relu(app::added(x, layer(hidden, f(l, 1, 0, 0, 0, 0), &bias(l, 1, 0), channels)));
        ++blocks_run;
      }
    }
    return x;
  }

  int blocks;
  int channels;
  Floats gate = app::random_weights({blocks, channels}, channels);
  Floats f = random_filters({blocks, 2, 3, 3, channels, channels}, channels + 1);
  Floats bias = app::random_weights({blocks, 2, channels}, channels + 2);
};

struct Shrink {
  Image operator()(const Image& x) const {
    const Image hidden = relu(layer(x, into(0, 0, 0, 0), &shift(0, 0), channels, 2));
    const auto same_channel = [](int /*r*/, int /*s*/, int c, int m) { return c == m ? 1 : 0; };
    return relu(app::added(layer(hidden, out(0, 0, 0, 0), &shift(1, 0), channels),
                           app::convolve(x, same_channel, 1, channels, 2)));
  }

  int channels;
  Floats into = random_filters({3, 3, channels / 2, channels}, channels + 3);
  Floats out = random_filters({3, 3, channels, channels}, channels + 4);
  Floats shift = app::random_weights({2, channels}, channels + 5);
};

}  // namespace

int main() {
  const Floats stem = random_filters({3, 3, 3, 16}, 1);
  const Gated first{5, 16}, second{4, 32}, third{4, 64};
  const Shrink half{32}, quarter{64};
  const Floats classifier = app::random_weights({10, 64}, 2);
  // Each image has a tint of its own, so that the gates differ.
  Floats images = app::random_buffer<float>({batch, 32, 32, 3}, -1, 1, 3);
  const Floats tints = app::random_buffer<float>({batch, 3}, -3, 3, 4);
  for (size_t at = 0; at < images.size(); ++at) {
    images.data()[at] += tints(at / (images.size() / batch), at % 3);
  }

  int blocks_run = 0;
  app::Vector expected;
  for (int b = 0; b < batch; ++b) {
    Image x =
        first(relu(layer(app::image_at(images, b), stem(0, 0, 0, 0), nullptr, 16)), blocks_run);
    x = third(quarter(second(half(x), blocks_run)), blocks_run);
    expected =
        app::concatenated(expected, app::product(classifier(0, 0), 10, app::channel_means(x)));
  }

  Floats logits({batch, 10});
  const gated_resnet_prepared prepared(stem, first.gate, first.f, first.bias, half.into, half.out,
                                       half.shift, second.gate, second.f, second.bias, quarter.into,
                                       quarter.out, quarter.shift, third.gate, third.f, third.bias,
                                       classifier);
  const auto call = [&] { prepared(images, logits); };
  call();
  const double operations_in_block = 4.0 * 9 * 32 * 32 * 16 * 16;  // The same in each stage.
  const std::string title =
      "gated ResNet-32, batch 4, " + std::to_string(blocks_run) + " of 52 gates open";
  return app::report_and_time(
      {title.c_str(), 1e-4, (blocks_run + 1.5 * batch) * operations_in_block, "GFLOP/s"}, call,
      app::relative_error(logits.data(), expected.data(), logits.size()));
}
