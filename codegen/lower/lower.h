// From scheduled stages to the loop IR.
#pragma once

#include <vector>

#include "codegen/lower/lowered_kernel.h"
#include "ir/index/facts.h"
#include "ir/target.h"
#include "schedule/stage.h"

namespace weft::codegen {

/// One schedule of a kernel, and when it is used.
struct Variant {
  ir::Expr condition;  // Of the checked program. The last variant's is true.
  schedule::Pipeline pipeline;
};

/// Scalar code, whose vectorized and unrolled loops are still loops. It runs the first variant
/// whose condition holds. Throws an `ir::Error` for a directive that the stage's region rules out.
LoweredKernel lower(const ir::Program& program, const std::vector<Variant>& variants,
                    const ir::Target& target);

/// What the entry checks have established when the prepare step starts, and when a run does.
ir::Facts facts_for_prepare(const ir::Program& program);
ir::Facts facts_for_run(const ir::Program& program);

}  // namespace weft::codegen
