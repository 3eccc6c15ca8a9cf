// The chains that one step of the scheduler adds, while they are being written.
#pragma once

#include <list>
#include <map>
#include <set>
#include <string>

#include "autosched/gpu/loops.h"

namespace weft::autosched::gpu {

class Draft {
 public:
  explicit Draft(const Model& model);

  /// Starts the chain of a stage, or continues it.
  Loops& loops_of(const schedule::Stage& stage);
  bool has(const schedule::Stage& stage) const { return by_name_.contains(stage.name); }

  /// A name for a stage that a directive is to make.
  std::string fresh_stage(std::string wanted);
  /// Starts the chain of the stage that `cache` makes of a tensor.
  Loops& copy_of(const ir::Symbol& tensor, const std::string& name, const ir::Location& location);

  /// In the order in which they were started. Gives whether there are any.
  bool append_to(schedule::Schedule& schedule);

  const Model& model;

 private:
  std::list<Loops> chains_;
  std::map<std::string, Loops*> by_name_;
  std::set<std::string> taken_;
};

/// The loop over a dimension of such a copy.
std::string loop_of_copy(size_t dimension);

}  // namespace weft::autosched::gpu
