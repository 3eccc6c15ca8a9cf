// What lowering gives, and what a kernel's entry points are built around.
#pragma once

#include <vector>

#include "ir/loop.h"

namespace weft::codegen {

/// Both blocks assume that the entry checks have passed. They name the program's sizes and
/// scalars as variables, and its parameter tensors as compact row-major buffers. A sparse
/// parameter's symbol is the address of its `weft_sparse`, which has the declared index type.
struct LoweredKernel {
  /// Buffers that the prepare step fills and every run reads. Their extents use `const` values.
  std::vector<ir::Allocate> prepared;
  ir::Block prepare;  // Names only `const` inputs, the sizes that they bind, and `prepared`.
  ir::Block run;
  /// If set, the Handle of a `weft_rt_arena`: in `prepare` one that lives as long as the prepared
  /// buffers, and in `run` one for that call.
  ir::Symbol arena;
};

}  // namespace weft::codegen
