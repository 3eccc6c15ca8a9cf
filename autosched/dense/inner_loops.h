// The innermost loops of a stage: which one has the lanes, and which are held in registers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "autosched/base/chain_writer.h"
#include "ir/target.h"
#include "schedule/stage.h"

namespace weft::autosched {

struct InnerLoops {
  std::optional<size_t> vector;  // A position among the stage's loops.
  int64_t lanes = 1;
  std::optional<size_t> rows;  // Unrolled, so that its copies share what the lanes load.
  int64_t row_count = 1;
  std::vector<ir::Symbol> packed;  // `const` inputs that are worth laying out for the tile.
};

/// For a stage whose loops are still those of the program.
InnerLoops choose_inner_loops(const schedule::Pipeline& pipeline, const schedule::Stage& stage,
                              const ir::Target& target);

/// `names` has the present name of each of the stage's loops.
void write_inner_loops(const schedule::Stage& stage, const InnerLoops& inner,
                       const std::vector<std::string>& names, ChainWriter& chain);

}  // namespace weft::autosched
