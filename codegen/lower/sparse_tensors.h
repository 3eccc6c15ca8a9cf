// The life of each sparse tensor in a run: opened, or assembled or converted, and then released.
#pragma once

#include <map>

#include "codegen/lower/prepare_step.h"
#include "codegen/lower/storage.h"
#include "codegen/sparse/assembly.h"

namespace weft::codegen {

/// Each function gives the statements for one step, and keeps `memory` up to date.
class SparseTensors {
 public:
  SparseTensors(const schedule::Pipeline& pipeline, Memory& memory, PrepareStep& prepare_step)
      : pipeline_(pipeline), memory_(memory), prepare_step_(prepare_step) {}

  ir::Block open_inputs();

  ir::Block start(const schedule::Stage& stage, const schedule::Box& region);
  const Assembly& assembly_of(const schedule::Stage& stage) const { return assemblies_.at(&stage); }
  ir::Block finish(const schedule::Stage& stage);

  /// The copy of a `const` input is made in the prepare step.
  ir::Block convert(const schedule::Stage& stage);

  ir::Block release(const schedule::Stage& stage);

 private:
  void place(const ir::Symbol& tensor, const schedule::Box& region);
  void open(const ir::Symbol& tensor, const ir::Expr& descriptor, ir::Block& block);

  const schedule::Pipeline& pipeline_;
  Memory& memory_;
  PrepareStep& prepare_step_;
  std::map<const schedule::Stage*, Assembly> assemblies_;
};

}  // namespace weft::codegen
