// The life of each sparse tensor in a run: opened, or assembled or converted, and then released.
#pragma once

#include <map>

#include "codegen/lower/nest_context.h"
#include "codegen/lower/prepare_step.h"
#include "codegen/lower/storage.h"

namespace weft::codegen {

/// Each function gives the statements for one step, and keeps `memory` up to date.
class SparseTensors {
 public:
  SparseTensors(const schedule::Pipeline& pipeline, Memory& memory, PrepareStep& prepare_step,
                bool is_on_gpu)
      : pipeline_(pipeline), memory_(memory), prepare_step_(prepare_step), is_on_gpu_(is_on_gpu) {}

  ir::Block open_inputs();

  ir::Block start(const schedule::Stage& stage, const schedule::Box& region);
  const EntrySink& sink_of(const schedule::Stage& stage) const { return sinks_.at(&stage); }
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
  bool is_on_gpu_;
  std::map<const schedule::Stage*, EntrySink> sinks_;
};

}  // namespace weft::codegen
