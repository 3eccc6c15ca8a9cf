// What a trial says to the logical planner, or does in its place.
#pragma once

#include "ir/program.h"
#include "schedule/schedule.h"
#include "tests/fuzz/random.h"
#include "tests/fuzz/trial.h"

namespace weft::fuzz {

/// Rewrites that `program` accepts, whether or not they gain anything. There may be none.
schedule::Schedule random_rewrites(const ir::Program& program, Random& random);

/// Estimates of sizes and statistics that have nothing to do with the data: plausible, absurd or
/// missing. They leave every stage open.
schedule::Schedule random_estimates(const ir::Program& program, Random& random);

/// Makes the planner take plans that are not its best, as a tuner would.
void add_random_choices(const ir::Program& program, Random& random, Trial& trial);

}  // namespace weft::fuzz
