// The kernels that a kernel calls, directly or through others.
#pragma once

#include <vector>

#include "ir/syntax.h"

namespace weft::syntax {

struct CalledKernel {
  const Kernel* kernel;
  ir::Location call;  // The first one.
};

/// One for each name, each after those that it calls. Throws `ir::Error` for two different kernels
/// of one name, which no file could hold, and for calls nested past `ir::max_call_depth`.
std::vector<CalledKernel> called_kernels(const Kernel& kernel);

}  // namespace weft::syntax
