// Proves that a recurrence's loops compute every element before those that need it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schedule/recurrence/timing.h"

namespace weft::schedule {

/// A pair of elements that a schedule has in the wrong order, with what a repair has to know.
struct Violation {
  ir::Location location;
  std::string message;
  bool has_no_plain_order = false;

  std::string stage;  // That owns the loop which decides; empty if a placement does.
  std::string loop;
  ir::LoopKind kind = ir::LoopKind::Serial;
  std::vector<std::string> loops;  // That stage's loops which pick an element, outermost first.
  /// For each of that stage's indices, its name and how far the reader lies beyond the source.
  std::vector<std::pair<std::string, int64_t>> distances;
};

std::optional<Violation> find_violation(const Dependences& dependences, Timing& timing,
                                        IndexSets& sets);

/// A small point of a set, in words.
class Witness {
 public:
  /// Is empty if ISL cannot find one.
  Witness(ir::Set set, IndexSets& sets);

  explicit operator bool() const { return !values_.empty(); }
  int64_t subscript(Part part, size_t dimension) const;
  /// "`u[1, 3]`"
  std::string element(const Stage& stage, Part part) const;
  /// " (with N = 4)", or nothing.
  const std::string& sizes() const { return sizes_; }

 private:
  std::map<ir::Variable, int64_t> values_;
  std::string sizes_;
};

}  // namespace weft::schedule
