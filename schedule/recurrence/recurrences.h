// The steps that planning takes for recurrences, in order.
//
// A recurrence has no loops of its own. Its stages are its *members*, and one of them, a *leader*,
// lends its outer loops to the others. Heuristics decide who follows whom and along which indices,
// and the outcome is then proven, so no heuristic can cause a wrong result.
#pragma once

#include <memory>
#include <set>
#include <vector>

#include "schedule/call.h"
#include "schedule/mentions.h"
#include "schedule/recurrence/order_check.h"
#include "schedule/recurrence/plain_order.h"

namespace weft::schedule {

class Recurrences {
 public:
  /// Takes stages in index form that no directive has touched, and gives their loops the plain
  /// order. Hands the directives on shared loops to their leaders, in `segments`.
  Recurrences(Pipeline& pipeline, std::vector<Segment>& segments,
              const ElementChecker& check_element);

  /// Places the members, once loops are finished and dead stages gone.
  void nest();

  /// Once all stages are placed.
  std::optional<Violation> check_order();

  /// Once the order is known to be valid.
  void fold_storage();

 private:
  Pipeline& pipeline_;
  std::optional<ir::Location> first_directive_;
  Claims claims_;
  std::set<ir::Symbol> without_plain_order_;
  std::unique_ptr<IndexSets> sets_;
  std::unique_ptr<Timing> timing_;
  std::map<int, Dependences> dependences_;  // Of those that are not ordered at run time.
};

}  // namespace weft::schedule
