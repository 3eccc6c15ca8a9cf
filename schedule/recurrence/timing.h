// When each element of a recurrence is computed. It is read off the same loop spaces and regions
// that lowering builds its loops from.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "schedule/loop_space.h"
#include "schedule/recurrence/dependences.h"

namespace weft::schedule {

/// A step on the way from the root to a statement: a turn among siblings, or into a loop.
struct Step {
  int turn = 0;
  const Stage* owner = nullptr;  // Of the loop; null for a turn.
  size_t level = 0;
};

/// A statement, at whichever iteration the subscripts of `part` say.
struct Event {
  const Stage* member = nullptr;
  Part part = Part::Source;
  std::vector<Step> steps;
  ir::Location cause;  // Of a directive that has moved it, if one has.
};

/// Pairs of events that are not in order.
struct Disorder {
  ir::Set pairs;
  Step step;            // That decides it: a loop, or else a turn.
  bool is_tie = false;  // Nothing decides it: they are one statement in one iteration.
};

class Timing {
 public:
  Timing(const Pipeline& pipeline, IndexSets& sets) : pipeline_(pipeline), sets_(sets) {}

  /// When an element of `member` is complete.
  Event write(const Stage& member, Part part) const;
  /// When its place in memory is first touched, which for a reduction is earlier.
  Event overwrite(const Stage& member, Part part) const;
  /// When the reader's element has its source read, at the earliest and at the latest.
  Event first_read(const Dependence& dependence) const;
  Event last_read(const Dependence& dependence) const;

  /// Shows `is_harmless` those of `pairs` for which `first` may not come before `second`, by the
  /// step that decides. Stops at the first that are not harmless, and then gives false.
  bool precedes(ir::Set pairs, const Event& first, const Event& second,
                const std::function<bool(const Disorder&)>& is_harmless);

 private:
  /// The iterations of all loops around a member, with the element that each computes.
  struct Instance {
    Scope scope;
    ir::Set around;  // The loops of its leaders, which leave it a box of elements.
    ir::Set own;     // Its own loops. They have many pieces, and seldom decide anything.
  };

  const LoopSpace& space_of(const Stage& member);
  Instance& instance_of(const Stage& member, Part part);
  ir::Set bind_loops(const Stage& stage, size_t end, Scope& scope);
  std::vector<Step> steps_to(const Stage& stage) const;
  std::vector<Step> steps_into(const Stage& stage, int level) const;
  std::vector<Step> steps_to_value(const Stage& member) const;
  std::vector<Step> steps_to_terms(const Stage& member) const;

  const Pipeline& pipeline_;
  IndexSets& sets_;
  std::map<const Stage*, LoopSpace> spaces_;
  std::map<std::pair<const Stage*, Part>, Instance> instances_;
};

}  // namespace weft::schedule
