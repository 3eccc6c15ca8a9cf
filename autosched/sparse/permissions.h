// What a written schedule leaves to the physical planner, stage by stage.
#pragma once

#include <set>
#include <string>

#include "autosched/dense/freedom.h"

namespace weft::autosched {

class Permissions {
 public:
  /// `pipeline` is planned at root. Its stages are known by name, so later plans of it will do too.
  Permissions(const schedule::Schedule& written, const schedule::Pipeline& pipeline);

  /// Whether directives may be added to the stage.
  bool is_open(const schedule::Stage& stage) const;
  /// Whether it is a temporary whose place is still to be chosen.
  bool may_move(const schedule::Pipeline& pipeline, const schedule::Stage& stage) const;
  /// Whether it is a temporary whose format is still to be chosen.
  bool may_format(const schedule::Pipeline& pipeline, const schedule::Stage& stage) const;
  /// Whether nothing that is written depends on its loops.
  bool may_reshape(const schedule::Stage& stage) const;
  bool may_use_threads(const schedule::Stage& stage) const;
  /// The loops, from the outermost on, that have to keep their places.
  size_t pinned_loops(const schedule::Stage& stage) const;

  const Written& written() const { return written_; }

 private:
  Written written_;
  std::set<std::string> followers_;  // They read what was placed, and have to go where that is.
};

}  // namespace weft::autosched
