// Host statements that call the GPU runtime: see `runtime/gpu_abi.h`.
#pragma once

#include <cstdint>
#include <vector>

#include "codegen/cuda/kernel.h"
#include "ir/target.h"

namespace weft::codegen::cuda {

class GpuCalls {
 public:
  GpuCalls(const ir::Symbol& handle, const ir::Gpu& gpu);

  void allocate(const ir::Symbol& buffer, const std::vector<ir::Expr>& extents,
                ir::Block& out) const;
  ir::Stmt free(const ir::Symbol& buffer) const;

  /// The value of a Load. It waits for the device.
  ir::Expr read(const ir::Expr& load) const;
  void write(const ir::Symbol& buffer, const ir::Expr& index, const ir::Expr& value,
             ir::Block& out) const;

  /// Launches kernel `number` of the module, with scratch memory for each of its blocks.
  void launch(const Kernel& kernel, int number, ir::Block& out) const;

 private:
  std::vector<ir::Expr> grid_of(const Kernel& kernel, ir::Block& out) const;

  ir::Expr handle_;
  const ir::Gpu& gpu_;
};

/// A kernel cannot fail, so it leaves a report in device memory, and the host fails for it.
class FailureReport {
 public:
  /// Replaces each Fail in `body`.
  explicit FailureReport(ir::Block& body);

  void before_launch(const GpuCalls& calls, ir::Block& out) const;
  void after_launch(const GpuCalls& calls, ir::Block& out) const;

 private:
  void replace_failures(ir::Block& block);

  ir::Symbol buffer_;  // The number of the failure, from 1, and then its message's values.
  std::vector<ir::Fail> failures_;
  int64_t size_ = 1;
};

}  // namespace weft::codegen::cuda
