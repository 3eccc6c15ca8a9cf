#include "classify/plain_network.h"

#include <cmath>

#include "network_harness.h"
#include "plain_convolution.h"

namespace app {
namespace {

Image plain_layer(const Layer& layer, const Weights& weights, const std::vector<Image>& images) {
  const Image& x = images[layer.input];
  if (layer.filter.empty()) {
    return slide(x, layer.size, layer.stride, layer.channels, -HUGE_VAL,
                 [&](double* best, const double* pixel, int /*r*/, int /*s*/) {
                   std::transform(best, best + layer.channels, pixel, best,
                                  [](double a, double b) { return std::max(a, b); });
                 });
  }
  const Floats& filter = weights.at(layer.filter + ".weight");
  const Floats& gain = weights.at(layer.norm + ".weight");
  const Floats& bias = weights.at(layer.norm + ".bias");
  const Floats& mean = weights.at(layer.norm + ".running_mean");
  const Floats& variance = weights.at(layer.norm + ".running_var");
  Image y = convolve(
      x, [&](int r, int s, int c, int m) { return filter(m, c, r, s); }, layer.size, layer.channels,
      layer.stride, layer.groups);
  y = changed(y, [&](double sum, int64_t m) {
    return (sum - mean(m)) / std::sqrt(variance(m) + 1e-5) * gain(m) + bias(m);
  });
  return changed(layer.shortcut ? added(y, images[*layer.shortcut]) : y,
                 [&](double value, int64_t /*m*/) {
                   return std::clamp(value, layer.activation == Activation::None ? -HUGE_VAL : 0,
                                     layer.activation == Activation::Relu6 ? 6 : HUGE_VAL);
                 });
}

}  // namespace

weft::Buffer<double> plain_logits(const Network& network, const Weights& weights,
                                  const Floats& image) {
  std::vector<Image> images{image_at(image, 0)};
  for (const Layer& layer : network.layers) {
    images.push_back(plain_layer(layer, weights, images));
  }
  weft::Buffer<double> logits({1, network.classes});
  std::ranges::copy(
      product(weights.at(network.classifier + ".weight")(0, 0), network.classes,
              channel_means(images.back()), weights.at(network.classifier + ".bias").data()),
      logits.begin());
  return logits;
}

}  // namespace app
