// Prepares the loop around a recurrence to end where an `until` does.
//
// As written, `steps = until[t](c)` comes after all the steps that it might search, and `x[steps]`
// needs them all kept. Both are therefore rewritten as recurrences that run alongside:
//
//     steps_test[t]   = c
//     steps_so_far[t] = min(steps, t + 1), from the one before and from `steps_test[t]`
//     x_final[t]      = if steps_so_far[t] == t then x[t] else x_final[t - 1]
//
// These two are *latched*: they stop changing, and their readers take the last element. That is an
// ordinary program with the same results. What lets it stop is the `ir::Pace` of its temporaries,
// which `schedule/recurrence/stops.h` acts on.
#pragma once

#include "ir/program.h"

namespace weft::frontend {

/// Takes a program with its range checks. An `until` that has no work to spare, or whose loop
/// cannot be shown to stop, stays as it is.
ir::Program with_stopping_loops(ir::Program program);

}  // namespace weft::frontend
