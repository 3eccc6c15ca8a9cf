// What the schedule writer needs to know about the stages of a program.
#pragma once

#include <string>
#include <vector>

#include "ir/program.h"
#include "schedule/schedule.h"

namespace weft::fuzz {

struct Loop {
  std::string name;
  bool is_reduction = false;
};

struct Stage {
  std::string name;  // As a schedule spells it: `y`, `y.reduction(0)` or `y.update(1)`.
  std::string tensor;
  std::vector<std::string> indices;  // Those of its storage.
  std::vector<Loop> loops;           // Outermost first.
  std::vector<ir::Expr> reads;
  bool is_result = false;
  bool is_recurrent = false;
};

/// Every stage that a schedule can name, producers first, with its loops as yet unscheduled.
std::vector<Stage> stages_of(const ir::Program& program);

/// The definitions that are left or made by a schedule of rewrites alone.
std::vector<Stage> stages_after(const ir::Program& program, const schedule::Schedule& rewrites);

}  // namespace weft::fuzz
