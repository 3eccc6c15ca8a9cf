#include "frontend/loops/stopping_loops.h"

#include <algorithm>
#include <set>

#include "frontend/loops/counts.h"
#include "frontend/loops/final_values.h"
#include "frontend/loops/paces.h"
#include "schedule/plan.h"

namespace weft::frontend {
namespace {

using namespace ir;

/// The counts that end a loop when there is no schedule.
std::set<Symbol> counts_that_stop(const Program& program) {
  std::set<Symbol> counts;
  try {
    for (const schedule::Stage& stage : schedule::plan(program, {}, {}).stages) {
      for (size_t n = 0; stage.member && n < stage.member->stops.size(); ++n) {
        counts.insert(stage.member->stops[n].counts.begin(), stage.member->stops[n].counts.end());
      }
    }
  } catch (const Error&) {
    return {};  // If the program as written is at fault, planning that will say so.
  }
  return counts;
}

bool spares_work(const Program& program, const Count& count) {
  return std::ranges::any_of(program.tensors, [&](const auto& entry) {
    const Tensor& tensor = entry.second;
    return tensor.symbol != count.test && !is_latched_for(tensor, count.so_far) &&
           std::ranges::any_of(
               tensor.paces, [&](const Pace& pace) { return pace.counts.contains(count.so_far); });
  });
}

}  // namespace

Program with_stopping_loops(Program program) {
  std::set<Symbol> left_alone;
  while (true) {
    Program rewritten = program;
    const size_t known = left_alone.size();
    const std::vector<Count> counts = count_steps(rewritten, left_alone);
    if (left_alone.size() > known) {
      continue;
    }
    if (counts.empty()) {
      return program;
    }
    keep_final_values(rewritten);
    find_paces(rewritten);
    const std::set<Symbol> stopping = counts_that_stop(rewritten);
    for (const Count& count : counts) {
      if (!stopping.contains(count.so_far) || !spares_work(rewritten, count)) {
        left_alone.insert(count.search);
      }
    }
    if (left_alone.size() == known) {
      return rewritten;
    }
  }
}

}  // namespace weft::frontend
