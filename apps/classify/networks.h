// ResNet-50 and MobileNetV2 as lists of layers, with the names that timm gives their weights.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace app {

enum class Activation : uint8_t { None, Relu, Relu6 };

/// A convolution, its batch normalization, a shortcut and an activation; or a maximum of 3 x 3.
/// Image 0 is the network's input, and image `n + 1` the result of layer `n`.
struct Layer {
  std::string filter;  // Empty for the maximum.
  std::string norm;
  int input = 0;
  int channels = 0;  // Of the result.
  int size = 1;
  int stride = 1;
  Activation activation = Activation::None;
  int groups = 1;
  std::optional<int> shortcut;
};

/// The layers, then the mean of each channel, and then a linear layer.
struct Network {
  std::string name;
  std::string classifier;
  int side = 224;
  int classes = 1000;
  std::vector<Layer> layers;

  int channels_of(int image) const { return image == 0 ? 3 : layers[image - 1].channels; }
  int side_of(int image) const;
};

struct Weight {
  std::string name;
  std::vector<int64_t> shape;
};

/// A small one has an eighth of the channels, few blocks and ten classes, for a quick check.
Network resnet50(bool is_small);
Network mobilenet_v2(bool is_small);

std::vector<Weight> weights_of(const Network& network);

}  // namespace app
