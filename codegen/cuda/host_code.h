// Parts lowered loops into kernels and the host code that launches them.
#pragma once

#include <functional>
#include <set>

#include "codegen/cuda/kernel.h"
#include "codegen/cuda/launch.h"
#include "ir/index/facts.h"

namespace weft::codegen::cuda {

/// What the host knows where it launches a kernel.
struct LaunchSite {
  ir::Facts& facts;
  /// Variables that the host would have to read from the device, so a kernel computes its own.
  const std::vector<ir::Let>& device_values;
  const std::set<ir::Symbol>& aligned_buffers;
  bool is_persistent = false;
};

/// Makes a kernel of some statements, and appends its launch.
using KernelMaker = std::function<void(ir::Block body, const LaunchSite& site, ir::Block& out)>;

/// Each outermost parallel loop becomes a kernel, and so does each run of statements that store.
/// In what remains no statement touches device memory but through `calls`.
ir::Block write_host_code(const ir::Block& block, ir::Facts& facts, const GpuCalls& calls,
                          const KernelMaker& make_kernel);

}  // namespace weft::codegen::cuda
