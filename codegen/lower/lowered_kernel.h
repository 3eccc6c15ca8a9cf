// What lowering gives, and what a kernel's entry points are built around.
#pragma once

#include <vector>

#include "ir/loop.h"

namespace weft::codegen {

/// Both blocks assume that the entry checks have passed. They name the program's sizes and
/// scalars as variables, and its parameter tensors as compact row-major buffers.
struct LoweredKernel {
  /// Buffers that the prepare step fills and every run reads. Their extents use `const` values.
  std::vector<ir::Allocate> prepared;
  ir::Block prepare;  // Names only `const` inputs, the sizes that they bind, and `prepared`.
  ir::Block run;
};

}  // namespace weft::codegen
