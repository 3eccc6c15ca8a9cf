// Bounds inference: which elements of each stage one iteration of a loop needs.
#pragma once

#include <map>
#include <vector>

#include "schedule/loop_space.h"
#include "schedule/reads.h"
#include "schedule/stage.h"

namespace weft::schedule {

/// Who reads what, found once for a pipeline.
class Readers {
 public:
  struct Use {
    const Stage* reader;
    Read read;
  };

  explicit Readers(const Pipeline& pipeline);
  const std::vector<Use>& of(const ir::Symbol& tensor) const;

 private:
  std::map<ir::Symbol, std::vector<Use>> uses_;
};

/// What is known at one site. It is copied on the way into each loop that has stages.
///
/// A region is always cut to the one found for the same stage further out. Each is wide enough by
/// itself, and so the computation of a stage never leaves the storage that was sized further out.
class Regions {
 public:
  Regions(const Pipeline& pipeline, const Readers& readers)
      : pipeline_(&pipeline), readers_(&readers) {}

  /// Says over which ranges the indices of a stage that is under way now run.
  void enter(const Stage& host, std::vector<ir::Binder> box);

  /// The region of a definition, from those of its readers, which are known by now. A side that
  /// nothing bounds is missing. It may mention elements of inputs.
  Box infer(const Stage& stage, ir::Facts& facts) const;

  void set(const Stage& stage, Box region);
  const Box& of(const Stage& stage) const { return regions_.at(&stage); }

 private:
  std::vector<ir::Binder> scope_of(const Stage& reader) const;
  bool is_unknown_here(const ir::Expr& part) const;

  const Pipeline* pipeline_;
  const Readers* readers_;
  std::map<const Stage*, std::vector<ir::Binder>> hosts_;
  std::map<const Stage*, Box> regions_;
};

}  // namespace weft::schedule
