#include "tests/fuzz/random_trial.h"

#include <algorithm>
#include <limits>
#include <utility>
#include "codegen/llvm/targets.h"
#include "frontend/check/check.h"
#include "frontend/check/order.h"
#include "frontend/loops/stopping_loops.h"
#include "frontend/range/range_checks.h"
#include "schedule/plan.h"
#include "schedule/rewrite/rewrites.h"
#include "tests/fuzz/calling_program.h"
#include "tests/fuzz/compare.h"
#include "tests/fuzz/control_program.h"
#include "tests/fuzz/lane_program.h"
#include "tests/fuzz/loop_program.h"
#include "tests/fuzz/narrow_program.h"
#include "tests/fuzz/planning_moves.h"
#include "tests/fuzz/product_program.h"
#include "tests/fuzz/query_program.h"
#include "tests/fuzz/random_program.h"
#include "tests/fuzz/random_schedule.h"
#include "tests/fuzz/recurrence_writer.h"
#include "tests/fuzz/softmax_program.h"
#include "tests/fuzz/sparse_program.h"
#include "tests/fuzz/window_program.h"

namespace weft::fuzz {
namespace {

constexpr int open_cases = 8;
constexpr int fixed_cases = 2;  // They can differ only in their data.

constexpr int query_cases = 3;

bool is_query(uint64_t seed, const Focus& focus) {
  return focus.queries || (!focus.sparse && !focus.recurrences && !focus.loops && !focus.windows &&
                           !focus.integers && seed % 16 == 3);
}

bool is_narrow(uint64_t seed, const Focus& focus) {
  return focus.integers || (!focus.sparse && !focus.recurrences && !focus.loops && !focus.queries &&
                            !focus.windows && seed % 32 == 17);
}

RandomProgram program_for(uint64_t seed, const Focus& focus, Random& random) {
  const bool is_open = !focus.sparse && !focus.recurrences && !focus.loops && !focus.queries;
  if (focus.lanes || (is_open && !focus.windows && !focus.integers && seed % 32 == 23)) {
    return random_lane_program(random);
  }
  if (is_narrow(seed, focus)) {
    return random_narrow_program(random);
  }
  if (focus.windows || (is_open && seed % 16 == 9)) {
    return random_window_program(random);
  }
  if (focus.loops || (!focus.sparse && !focus.queries && seed % 32 == 10)) {
    return random_loop_program(random);
  }
  if (is_query(seed, focus)) {
    return random_query_program(random);
  }
  if (!focus.sparse && seed % 16 == 11) {
    return random_control_program(random);
  }
  if (focus.recurrences || (!focus.sparse && seed % 4 == 2)) {
    return RecurrenceWriter(random).write();
  }
  if (focus.sparse || seed % 4 == 0) {
    return random_sparse_program(random);
  }
  if (focus.gpu && seed % 8 == 5) {
    return random_product_program(random);
  }
  return seed % 32 == 7 ? random_softmax_program(random) : random_program(random);
}

std::string random_target(const Focus& focus, Random& random) {
  if (focus.gpu) {
    return random.percent(80) ? "cuda-sim" : random.pick({"cuda:sm_80", "cuda:sm_90"});
  }
  const char* target = random.pick({"host", "host", "x86-64-v2", "x86-64-v3"});
  return codegen::host_can_run(codegen::target_named(target)) ? target : "host";
}

void add_cases(const RandomProgram& program, Random& random, Trial& trial) {
  Sizes fixed = random_sizes(program, {}, random);
  const size_t count = fixed.size();
  const int open_chance = random.pick({100, 100, 100, 100, 100, 50, 0, 0});
  std::erase_if(fixed, [&](const auto& /*size*/) { return random.percent(open_chance); });
  for (const auto& [name, value] : fixed) {
    trial.fixed.insert(name);
  }
  for (int left = fixed.size() == count ? fixed_cases : open_cases; left > 0; --left) {
    trial.cases.push_back({random.below(1000000), random_sizes(program, fixed, random)});
  }
}

/// `loops`, and each of its specializations, after the chains of `first`.
schedule::Schedule after(const schedule::Schedule& first, schedule::Schedule loops) {
  loops.chains.insert(loops.chains.begin(), first.chains.begin(), first.chains.end());
  for (schedule::Specialization& special : loops.specializations) {
    special.schedule = after(first, std::move(special.schedule));
  }
  return loops;
}

/// Few cases, of which one has infinities and NaN, and statistics for the planner to act on.
schedule::Schedule set_up_query(const ir::Program& program, Random& random, Trial& trial) {
  trial.cases.resize(std::min<size_t>(trial.cases.size(), query_cases));
  trial.cases.back().data = trial.cases.back().data / 8 * 8 + 1;
  add_random_choices(program, random, trial);
  return random_estimates(program, random);
}

bool has_valid_order(const ir::Program& program, const ir::Program& guarded,
                     const schedule::Schedule& schedule) {
  try {
    return is_valid(guarded, schedule, [&](const auto& indices, const auto& element) {
      return frontend::check_element(program, indices, element);
    });
  } catch (const ir::Error&) {
    return false;
  }
}

}  // namespace

Trial random_trial(uint64_t seed, const Focus& focus, const Announce& announce) {
  Random random(seed);
  RandomProgram written = program_for(seed, focus, random);
  if (seed % 11 == 3) {
    written = calling_program(written, random);
  }
  Trial trial = parse_trial(written.text);
  trial.automatic = random.percent(50) || focus.automatic;
  trial.target = random_target(focus, random);
  if (!focus.device.empty()) {
    trial.target = focus.device;
    trial.is_on_device = true;
  }
  add_cases(written, random, trial);

  announce(trial);
  ir::Program program;
  ir::Program guarded;
  try {
    program = program_of(trial);
    guarded = frontend::add_range_checks(program);
  } catch (const ir::Error& error) {
    if (written.is_valid && trial.fixed.empty()) {
      throw Failure("a program that is valid by construction is refused", error.what());
    }
    return trial;
  }
  // Most of planning a recurrence goes into folds and remedies, which few trials need for each
  // move.
  const bool checks_order_only = !frontend::find_recurrences(program).empty() && random.percent(90);
  schedule::Schedule first =
      is_query(seed, focus) ? set_up_query(program, random, trial) : schedule::Schedule();
  if (focus.queries && focus.automatic && random.percent(75)) {
    trial.schedule = first;
    announce(trial);
    return trial;
  }
  if (!checks_order_only &&
      random.percent(is_query(seed, focus) || (is_narrow(seed, focus) && !focus.automatic) ? 75
                                                                                           : 15)) {
    first = after(random_rewrites(guarded, random), first);
  }
  const ir::Program looped = frontend::with_stopping_loops(guarded);
  const Accepts accepts = [&](const schedule::Schedule& schedule) {
    trial.schedule = after(first, schedule);
    announce(trial);
    if (checks_order_only && schedule.specializations.empty() &&
        !directives_in(schedule).contains("fold")) {
      return has_valid_order(program, looped, schedule);
    }
    // What is legal alone must stay so when it is completed, which `compare` checks.
    return is_legal(program, guarded, trial, false) ||
           (trial.automatic && is_legal(program, guarded, trial, true));
  };
  if (accepts({})) {
    const int most_moves =
        focus.automatic ? random.pick({0, 0, 2, 4}) : std::numeric_limits<int>::max();
    trial.schedule =
        after(first, random_schedule(frontend::with_stopping_loops(rewritten(program, first)),
                                     accepts, {most_moves, focus.gpu}, random));
  }
  announce(trial);
  return trial;
}

}  // namespace weft::fuzz
