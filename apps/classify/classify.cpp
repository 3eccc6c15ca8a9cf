// Compiles ResNet-50 or MobileNetV2 as one kernel, checks it against plain loops, and times it.
#include <cstdio>
#include <string_view>

#include "classify/network_kernel.h"
#include "classify/plain_network.h"
#include "network_harness.h"
#include "runtime/io/safetensors.h"

namespace {

constexpr const char* usage =
    "usage: classify resnet50|mobilenet_v2 [WEIGHTS.safetensors | --text]\n"
    "  With no file, it checks a small form of the network, with random weights.\n"
    "  --text prints the full one, for `weft run FILE image=IMAGE.npy --weights WEIGHTS`.\n";

app::Weights random_weights(const app::Network& network) {
  app::Weights weights;
  for (int seed = 1; const auto& [name, shape] : weights_of(network)) {
    const bool is_factor = shape.size() == 1 && (name.ends_with("weight") || name.ends_with("var"));
    const int64_t inputs =
        std::accumulate(shape.begin() + 1, shape.end(), int64_t{1}, std::multiplies());
    const double limit = shape.size() == 1 ? 0.2 : std::sqrt(5.0 / static_cast<double>(inputs));
    const double middle = is_factor ? 1 : 0;
    weights.emplace(name, app::random_buffer<float>(shape, middle - limit, middle + limit, seed++));
  }
  return weights;
}

app::Weights read_weights(const app::Network& network, const std::string& path) {
  const weft::io::Safetensors file(path);
  app::Weights weights;
  for (const auto& [name, shape] : weights_of(network)) {
    const weft::io::Array array = convert(file.read(name), weft::dtype_of<float>());
    app::Floats& weight = weights.emplace(name, array.shape()).first->second;
    std::ranges::copy(array.elements<float>(), weight.begin());
  }
  return weights;
}

double operations_in(const app::Network& network) {
  double count = 0;
  for (int image = 1; const app::Layer& layer : network.layers) {
    const double taps = std::pow(network.side_of(image++) * layer.size, 2);
    count += layer.filter.empty()
                 ? 0
                 : 2 * taps * layer.channels * network.channels_of(layer.input) / layer.groups;
  }
  return count;
}

int check_and_time(const app::Network& network, const app::Weights& weights) {
  std::vector<weft_tensor> constants;
  for (const app::Weight& weight : weights_of(network)) {
    constants.push_back(weights.at(weight.name).descriptor());
  }
  const weft::Function classify = kernel_of(network).jit().prepare(constants);
  const auto image = app::random_buffer<float>({1, network.side, network.side, 3}, -2, 2, 0);
  app::Floats logits({1, network.classes});
  return app::check_and_time(
      {network.name.c_str(), 1e-4, operations_in(network), "GFLOP/s"},
      [&] { classify(image, logits); }, logits, plain_logits(network, weights, image));
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view name = argc > 1 ? argv[1] : "";
  if (argc > 3 || (name != "resnet50" && name != "mobilenet_v2")) {
    std::fputs(usage, stderr);
    return 2;
  }
  try {
    const bool is_small = argc == 2;
    const app::Network network =
        name == "resnet50" ? app::resnet50(is_small) : app::mobilenet_v2(is_small);
    if (!is_small && std::string_view(argv[2]) == "--text") {
      std::fputs(kernel_of(network).text().c_str(), stdout);
      return 0;
    }
    return check_and_time(network,
                          is_small ? random_weights(network) : read_weights(network, argv[2]));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
