// Collects the work that is done once for a kernel's `const` inputs.
#pragma once

#include <map>
#include <set>
#include <string>

#include "codegen/lower/lowered_kernel.h"
#include "ir/program.h"

namespace weft::codegen {

class PrepareStep {
 public:
  PrepareStep(const ir::Program& program, LoweredKernel& kernel);

  /// The arena of the prepare step, and in a run that of the run.
  ir::Expr arena();

  /// A number that no other workspace of the kernel has.
  int next_workspace() { return workspaces_++; }

  /// A symbol that `block` needs and the prepare step cannot see, if there is one.
  ir::Symbol obstacle_in(const ir::Block& block) const;

  /// Takes an Allocate and the statements that fill its buffer. Gives the buffer to read, which is
  /// an earlier one if another specialization has asked for just the same.
  ir::Symbol add(ir::Block block);

 private:
  LoweredKernel& kernel_;
  std::set<ir::Symbol> visible_;
  int workspaces_ = 0;
  std::map<std::string, ir::Symbol> by_text_;
};

}  // namespace weft::codegen
