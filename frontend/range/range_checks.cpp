#include "frontend/range/range_checks.h"

#include <utility>

#include "frontend/range/demand.h"
#include "frontend/range/extremes.h"
#include "frontend/range/needs.h"
#include "frontend/range/overflow.h"
#include "frontend/range/positions.h"
#include "frontend/range/quick_proof.h"
#include "frontend/range/rounded_subscripts.h"
#include "frontend/range/run_time_checks.h"
#include "frontend/range/self_dependence.h"
#include "frontend/range/value_ranges.h"

namespace weft::frontend {

ir::Program add_range_checks(const ir::Program& program) {
  const Needs needs(program);
  OverflowGuards guards = guard_against_overflow(program, needs);
  ValueRanges ranges(program, needs, std::move(guards.bounded));
  Verdicts verdicts = judge_by_demand(program, needs, ranges, sites_left_open(needs, ranges));
  vouch_for_positions(program, needs, ranges, verdicts.unproven);

  ir::Program checked = add_run_time_checks(program, needs, ranges, verdicts);
  checked = clamp_rounded_subscripts(std::move(checked), needs, verdicts.unproven);

  // The other requirements are themselves index arithmetic, so those against overflow come first.
  std::vector<ir::Requirement>& requirements = checked.requirements;
  requirements.insert(requirements.begin(), guards.requirements.begin(), guards.requirements.end());
  requirements.insert(requirements.end(), verdicts.requirements.begin(),
                      verdicts.requirements.end());
  for (ir::Requirement& acyclic : rule_out_self_dependence(checked, needs, ranges)) {
    requirements.push_back(std::move(acyclic));
  }
  return with_checks_of_bounds(std::move(checked));
}

}  // namespace weft::frontend
