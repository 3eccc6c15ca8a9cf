// A whole network as one kernel.
#pragma once

#include <weft/weft.h>

#include "classify/networks.h"

namespace app {

/// It takes an NHWC image and then `weights_of(network)`, which are `const`, and gives the logits.
weft::Kernel kernel_of(const Network& network);

}  // namespace app
