// What lowering gives, and what a kernel's entry points are built around.
#pragma once

#include <vector>

#include <optional>
#include <string>
#include "ir/loop.h"

namespace weft::codegen {

/// The part of a kernel that runs on a GPU.
struct DeviceCode {
  ir::Symbol handle;   // Of the `weft_rt_gpu` that both blocks pass to `runtime/gpu_abi.h`.
  std::string source;  // CUDA C++, without the prelude.
  std::vector<std::string> kernels;  // A launch names one by its position.
};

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
  /// For a GPU, whose memory then holds the parameters' elements and the prepared buffers.
  std::optional<DeviceCode> device;
};

}  // namespace weft::codegen
