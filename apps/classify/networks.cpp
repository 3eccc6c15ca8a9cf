#include "classify/networks.h"

#include <array>
#include <utility>

namespace app {
namespace {

using enum Activation;

constexpr int small_side = 50;
constexpr int small_classes = 10;

/// Gives the number of its result.
int add(Network& network, Layer layer) {
  network.layers.push_back(std::move(layer));
  return static_cast<int>(network.layers.size());
}

Network start(const char* name, const char* classifier, bool is_small) {
  return is_small ? Network{name, classifier, small_side, small_classes}
                  : Network{name, classifier};
}

}  // namespace

int Network::side_of(int image) const {
  return image == 0 ? side : (side_of(layers[image - 1].input) - 1) / layers[image - 1].stride + 1;
}

Network resnet50(bool is_small) {
  Network net = start("resnet50", "fc", is_small);
  const std::array blocks = is_small ? std::array{2, 1, 1, 1} : std::array{3, 4, 6, 3};
  int width = is_small ? 8 : 64;
  int x = add(net, {"conv1", "bn1", 0, width, 7, 2, Relu});
  x = add(net, {"", "", x, width, 3, 2});
  for (int stage = 0; stage < 4; ++stage, width *= 2) {
    for (int block = 0; block < blocks[stage]; ++block) {
      const std::string at =
          "layer" + std::to_string(stage + 1) + "." + std::to_string(block) + ".";
      const int stride = stage > 0 && block == 0 ? 2 : 1;
      const int shortcut =
          block > 0 ? x
                    : add(net, {at + "downsample.0", at + "downsample.1", x, 4 * width, 1, stride});
      x = add(net, {at + "conv1", at + "bn1", x, width, 1, 1, Relu});
      x = add(net, {at + "conv2", at + "bn2", x, width, 3, stride, Relu});
      x = add(net, {at + "conv3", at + "bn3", x, 4 * width, 1, 1, Relu, 1, shortcut});
    }
  }
  return net;
}

Network mobilenet_v2(bool is_small) {
  struct Stage {
    int channels;
    int blocks;
    int stride;
  };
  constexpr std::array<Stage, 6> stages{
      {{24, 2, 2}, {32, 3, 2}, {64, 4, 2}, {96, 3, 1}, {160, 3, 2}, {320, 1, 1}}};
  constexpr int expansion = 6;
  Network net = start("mobilenet_v2", "classifier", is_small);
  const int divisor = is_small ? 8 : 1;
  const int stem = 32 / divisor;
  int x = add(net, {"conv_stem", "bn1", 0, stem, 3, 2, Relu6});
  x = add(net, {"blocks.0.0.conv_dw", "blocks.0.0.bn1", x, stem, 3, 1, Relu6, stem});
  x = add(net, {"blocks.0.0.conv_pw", "blocks.0.0.bn2", x, stem / 2});
  for (int number = 1; const Stage& stage : stages) {
    for (int block = 0; block < (is_small ? 1 + number % 2 : stage.blocks); ++block) {
      const std::string at = "blocks." + std::to_string(number) + "." + std::to_string(block) + ".";
      const std::optional<int> shortcut = block > 0 ? std::optional(x) : std::nullopt;
      const int wide = expansion * net.channels_of(x);
      x = add(net, {at + "conv_pw", at + "bn1", x, wide, 1, 1, Relu6});
      x = add(net,
              {at + "conv_dw", at + "bn2", x, wide, 3, block == 0 ? stage.stride : 1, Relu6, wide});
      x = add(net,
              {at + "conv_pwl", at + "bn3", x, stage.channels / divisor, 1, 1, None, 1, shortcut});
    }
    ++number;
  }
  add(net, {"conv_head", "bn2", x, 1280 / divisor, 1, 1, Relu6});
  return net;
}

std::vector<Weight> weights_of(const Network& network) {
  std::vector<Weight> weights;
  for (const Layer& layer : network.layers) {
    if (layer.filter.empty()) {
      continue;
    }
    const int inputs = network.channels_of(layer.input) / layer.groups;
    weights.push_back({layer.filter + ".weight", {layer.channels, inputs, layer.size, layer.size}});
    for (const char* part : {".weight", ".bias", ".running_mean", ".running_var"}) {
      weights.push_back({layer.norm + part, {layer.channels}});
    }
  }
  weights.push_back(
      {network.classifier + ".weight", {network.classes, network.layers.back().channels}});
  weights.push_back({network.classifier + ".bias", {network.classes}});
  return weights;
}

}  // namespace app
