#include "classify/network_kernel.h"

#include <weft/ops.h>

#include <algorithm>
#include <map>

namespace app {
namespace {

using namespace weft;

std::string as_name(std::string key) {
  std::ranges::replace(key, '.', '_');
  return key;
}

class KernelBuilder {
 public:
  explicit KernelBuilder(const Network& network) : network_(network) {
    const Input image("image", f32, shape_of(0));
    inputs_.emplace_back(image);
    for (const auto& [name, shape] : weights_of(network)) {
      const Input weight(as_name(name), f32, Shape(shape.begin(), shape.end()));
      weights_.emplace(name, weight);
      inputs_.push_back(constant(weight));
    }
    images_.emplace_back(image);
  }

  Kernel build() {
    for (const Layer& layer : network_.layers) {
      const int number = static_cast<int>(images_.size());
      const Tensor result(layer.filter.empty() ? "pool" : as_name(layer.filter), f32,
                          shape_of(number));
      if (layer.filter.empty()) {
        const int pad = layer.size / 2;
        ops::max_pool(2).call(
            {images_[layer.input], layer.size, layer.size, layer.stride, layer.stride, pad, pad},
            {result});
      } else {
        convolve(layer, result);
      }
      results_.emplace(number, result);
      images_.emplace_back(result);
    }
    const Tensor features("features");
    const Output logits("logits", f32, {1, network_.classes});
    ops::global_avg_pool(2).call({images_.back()}, {features});
    ops::linear().call({features(n), weights_.at(network_.classifier + ".weight"),
                        weights_.at(network_.classifier + ".bias")},
                       {logits(n)});
    return {network_.name, inputs_, {logits}};
  }

 private:
  Shape shape_of(int image) const {
    return {1, network_.side_of(image), network_.side_of(image), network_.channels_of(image)};
  }

  /// The normalization is folded into the filter and a bias. Those depend on the weights alone, so
  /// the scheduler moves them to the prepare step.
  void convolve(const Layer& layer, const Tensor& result) const {
    const auto norm = [&](const char* part) { return weights_.at(layer.norm + part)(m); };
    const Tensor scale(result.name() + "_scale"), filter(result.name() + "_folded");
    const Tensor bias(result.name() + "_shift"), sums(result.name() + "_sums");
    scale(m) = norm(".weight") * rsqrt(norm(".running_var") + 1e-5);
    filter(r, s, c, m) = weights_.at(layer.filter + ".weight")(m, c, r, s) * scale(m);
    bias(m) = norm(".bias") - norm(".running_mean") * scale(m);

    const int pad = layer.size / 2;
    conv_.call({images_[layer.input], filter, bias, layer.stride, layer.stride, pad, pad, 1, 1,
                layer.groups},
               {sums});
    Expr value = sums(n, h, w, m);
    if (layer.shortcut) {
      value += results_.at(*layer.shortcut)(n, h, w, m);
    }
    if (layer.activation == Activation::None) {
      result(n, h, w, m) = value;
    } else {
      (layer.activation == Activation::Relu ? ops::relu() : ops::relu6())
          .call({value}, {result(n, h, w, m)});
    }
  }

  const Network& network_;
  const Kernel conv_ = ops::conv(2);
  const Index n{"n"}, h{"h"}, w{"w"}, m{"m"}, r{"r"}, s{"s"}, c{"c"};
  std::vector<KernelInput> inputs_;
  std::map<std::string, Input> weights_;
  std::vector<Expr> images_;
  std::map<int, Tensor> results_;
};

}  // namespace

weft::Kernel kernel_of(const Network& network) {
  return KernelBuilder(network).build();
}

}  // namespace app
