// A network in plain loops, to check its kernel against.
#pragma once

#include <weft/buffer.h>

#include <map>
#include <string>

#include "classify/networks.h"

namespace app {

using Weights = std::map<std::string, weft::Buffer<float>>;

weft::Buffer<double> plain_logits(const Network& network, const Weights& weights,
                                  const weft::Buffer<float>& image);

}  // namespace app
