// Runs a trial through the compiler and through the interpreter.
#pragma once

#include "dsl/compile.h"
#include "ir/program.h"
#include "tests/fuzz/outcome.h"
#include "tests/fuzz/trial.h"

namespace weft::fuzz {

/// The trial's checked kernel, with its fixed sizes.
ir::Program program_of(const Trial& trial);
driver::Options options_of(const Trial& trial);

/// Whether the trial's schedule is accepted. `guarded` is `program` with its range checks.
bool is_legal(const ir::Program& program, const ir::Program& guarded, const Trial& trial,
              bool automatic);

/// Throws a `Failure` unless all of these hold:
/// - the kernel and the schedule survive being printed and parsed;
/// - a valid program compiles without a schedule, and a legal schedule stays so when completed;
/// - the complete schedule gives the same loops when it is passed back;
/// - in each case, both sides give the same values or both refuse;
/// - each sparse output is well formed;
/// - the bits and the structure are the same for every number of threads;
/// - no memory is touched out of place, or left allocated;
/// - for a GPU, the simulator reports nothing, and NVRTC takes the code if the target asks for it.
Outcome compare(const Trial& trial);

}  // namespace weft::fuzz
