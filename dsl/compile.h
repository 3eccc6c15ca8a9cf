// The path from a checked program and a schedule to a module of loop IR.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "autosched/base/choices.h"
#include "autosched/query/logical_plan.h"
#include "codegen/lower/lowered_kernel.h"
#include "ir/program.h"
#include "ir/target.h"
#include "schedule/schedule.h"
#include "schedule/statistics.h"

namespace weft::codegen {
struct Variant;
}

namespace weft::driver {

struct Options {
  ir::Target target;
  bool automatic = true;  // Schedule the stages that the schedule does not mention.
  std::map<std::string, int64_t> estimates;  // Likely sizes. They guide and never bind.
  bool always_parallel = false;              // Use threads even for loops too short to gain.
  std::ostream* trace = nullptr;             // Receives the loop IR after each pass.
  bool verify = false;                       // Check the loop IR after each pass.
  autosched::Choices::Overrides overrides;   // A tuner's departures from the model.
  schedule::InputStatistics statistics;      // Of sparse inputs. They too never bind.
};

struct Compilation {
  ir::Program program;          // With its range checks, after the graph passes.
  schedule::Schedule schedule;  // Complete: it gives the same code with `automatic` off.
  codegen::LoweredKernel nest;  // As scheduled, before the loop passes: what `explain` shows.
  codegen::LoweredKernel kernel;
  ir::Module module;            // `kernel` inside its entry points.
  double schedule_seconds = 0;  // Spent in the automatic scheduler.
  autosched::Choices choices;   // The decisions that it made.
  /// The stages that `nest` was made from.
  std::shared_ptr<const std::vector<codegen::Variant>> variants;
  std::vector<autosched::PlanRanking> rankings;  // What the logical planner weighed.
};

/// Throws `ir::Error` for an access that is always out of range and for an illegal schedule.
Compilation compile(const ir::Program& program, const schedule::Schedule& schedule,
                    const Options& options);

/// The same for a program whose range checks are already in `guarded`.
Compilation compile_guarded(const ir::Program& program, const ir::Program& guarded,
                            const schedule::Schedule& schedule, const Options& options);

/// The part of `compile` that can refuse a schedule, for those who try many. `guarded` is `program`
/// with its range checks. It leaves `module` empty, and for a CPU `kernel` too.
Compilation lower_only(const ir::Program& program, const ir::Program& guarded,
                       const schedule::Schedule& schedule, const Options& options);

}  // namespace weft::driver
