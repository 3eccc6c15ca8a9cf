// Moves for the GPU directives. Most of those are legal only together, and in some order of the
// loops, so besides single directives there are whole nests as a person would write them.
#pragma once

#include <string>
#include <vector>

#include "tests/fuzz/random.h"
#include "tests/fuzz/stages.h"

namespace weft::fuzz {

/// Each move gives directives for `stages[chosen]`, and perhaps further lines for other stages, or
/// nothing if it does not apply. It changes `stages` to match.
class GpuMoves {
 public:
  GpuMoves(std::vector<Stage>& stages, size_t& chosen, int& names, Random& random)
      : stages_(stages), chosen_(chosen), names_(names), random_(random) {}

  std::string any();

  /// For a sum of products over two indices or more, with or without tensor cores.
  std::string tiled_product();

  /// The one move here that a CPU takes too.
  std::string cache();

 private:
  Stage& stage() { return stages_[chosen_]; }
  std::vector<Loop>& loops() { return stage().loops; }
  std::string fresh(const std::string& name);
  std::string tail();
  int thread_count();

  /// Adds to `move`. The first part keeps its name, and the name of the second is returned.
  std::string split(const std::string& loop, int factor, std::string& move);
  std::string reorder(const std::vector<std::string>& innermost);
  std::vector<std::string> loop_names(bool is_reduction);

  std::string blocks();
  std::string within_block(const Loop& loop);
  std::string grid();
  std::string rows();
  std::string cooperate();
  std::string spread_copy(const std::vector<std::string>& indices);
  std::string copy_at(const ir::Expr& read, const std::string& loop);

  std::vector<Stage>& stages_;
  size_t& chosen_;
  int& names_;
  Random& random_;
};

}  // namespace weft::fuzz
