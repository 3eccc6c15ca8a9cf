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

/// Assumes that the empty schedule is accepted. Tries no more than `most_moves` at each level.
schedule::Schedule random_schedule(const ir::Program& program, const Accepts& accepts,
                                   int most_moves, Random& random);

/// The directives that `random_schedule` may write. A tail other than the default counts as one.
const std::set<std::string>& known_directives();
std::set<std::string> directives_in(const schedule::Schedule& schedule);

}  // namespace weft::fuzz
