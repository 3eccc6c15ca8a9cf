// Each block of a schedule, the outermost or a `specialize`, has its own rewrites, and so its own
// program for the rest of its directives to act on.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "autosched/dense/default_schedule.h"
#include "ir/program.h"
#include "schedule/call.h"
#include "schedule/schedule.h"

namespace weft::driver {

class BlockPrograms {
 public:
  struct Entry {
    ir::Program program;  // Rewritten, and then perhaps optimized.
    schedule::ElementChecker check_element;
  };

  /// Runs `step` on the programs that the graph passes leave. A schedule is written for the program
  /// as it stands, though, and may place a stage where a reader that they gave it cannot reach it.
  /// So if `step` is refused, it is run again without them. `whole` is `checked` with range checks.
  static void with(const ir::Program& checked, const ir::Program& whole,
                   const schedule::Schedule& schedule,
                   const std::function<void(BlockPrograms&)>& step);

  const Entry& of(const schedule::Schedule& block);

 private:
  BlockPrograms(const ir::Program& checked, const ir::Program& whole,
                const schedule::Schedule& schedule, bool optimizes);

  const ir::Program& checked_;
  const ir::Program& whole_;
  schedule::Schedule loops_;  // All the blocks, without their rewrites.
  bool optimizes_;
  bool has_optimized_ = false;
  std::map<std::string, Entry> by_rewrites_;
};

/// Completes a schedule that has no rewrites, for a program that has had those of `block`. Its last
/// call of the verifier is for the result.
using LoopScheduler = std::function<void(
    const schedule::Schedule& block, const schedule::Schedule& loops, const autosched::Verifier&)>;

/// Lets a scheduler that knows nothing of rewrites complete `written`. Only whole schedules, with
/// their rewrites, reach `verify`.
void complete_blocks(const schedule::Schedule& written, const LoopScheduler& complete,
                     const autosched::Verifier& verify);

}  // namespace weft::driver
