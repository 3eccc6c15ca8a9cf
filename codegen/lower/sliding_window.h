// A stage stored further out than it is computed keeps what the last iteration computed.
#pragma once

#include <vector>

#include "ir/index/facts.h"
#include "ir/loop.h"
#include "schedule/stage.h"

namespace weft::codegen {

/// The window is tracked as the code runs, so it is right for any motion: forwards, backwards, by
/// jumps, or back to the start of a row. Only what the previous window held is reused, which is
/// also all that folded storage keeps.
class SlidingWindow {
 public:
  /// Declares the state, which starts empty, at the end of `block`.
  SlidingWindow(const schedule::Stage& stage, ir::Block& block);

  /// Moves the window, at the end of `block`, and gives the part that has to be computed.
  schedule::Box advance(const schedule::Box& window, ir::Block& block);

  /// For each dimension, the extent that its storage is folded to, or 0. Throws an `ir::Error` for
  /// a `fold` that the window does not fit. `may_fold_innermost` is false where that would turn
  /// vector loads into gathers.
  std::vector<int64_t> folds(const schedule::Box& window, bool may_fold_innermost,
                             const ir::Facts& facts) const;

 private:
  const schedule::Stage* stage_;
  std::vector<ir::Symbol> begins_;
  std::vector<ir::Symbol> ends_;
};

/// The folds that a stage's directives ask for, checked against `window`.
std::vector<int64_t> requested_folds(const schedule::Stage& stage, const schedule::Box& window,
                                     const ir::Facts& facts);

}  // namespace weft::codegen
