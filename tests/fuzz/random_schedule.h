// Random schedules. They grow a move at a time and keep what the compiler accepts, so the fuzzer
// has no rules of legality of its own, and its schedules get long enough to combine features.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "ir/program.h"
#include "schedule/schedule.h"
#include "tests/fuzz/random.h"

namespace weft::fuzz {

using Accepts = std::function<bool(const schedule::Schedule&)>;

struct Moves {
  int most;  // To try at each level.
  bool are_for_gpu;
};

/// Assumes that the empty schedule is accepted.
schedule::Schedule random_schedule(const ir::Program& program, const Accepts& accepts, Moves moves,
                                   Random& random);

/// The directives that `random_schedule` may write. A tail other than the default counts as one.
std::set<std::string> known_directives(bool is_for_gpu);
std::set<std::string> directives_in(const schedule::Schedule& schedule);

}  // namespace weft::fuzz
