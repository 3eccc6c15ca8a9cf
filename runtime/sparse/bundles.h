// The rows of a matrix, regrouped so that each lane of a vector can walk one.
#pragma once

#include "runtime/sparse/levels.h"
#include "runtime/sparse_abi.h"

namespace weft::runtime {

struct Bundles : weft_rt_bundles {
  Storage storage;
};

}  // namespace weft::runtime
