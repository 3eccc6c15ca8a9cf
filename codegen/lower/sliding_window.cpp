#include "codegen/lower/sliding_window.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "ir/index/arithmetic.h"

namespace weft::codegen {
namespace {

using namespace ir;
using schedule::Box;

/// Past this, folding on our own account would waste more than it is likely to save.
constexpr int64_t max_automatic_fold = 4096;
/// A greater bound comes from the range of a type, and not from the size of a window.
constexpr int64_t max_inferred_fold = 1 << 24;

/// The dimension that moves with the innermost loop, whose symbol is the newest.
size_t moving_dimension(const Box& window) {
  const auto newest = [](const Interval& range) {
    return std::max(range.begin->newest_variable, range.end->newest_variable);
  };
  return std::ranges::max_element(window, {}, newest) - window.begin();
}

int64_t power_of_two_above(int64_t extent) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::max<int64_t>(extent, 1))));
}

}  // namespace

SlidingWindow::SlidingWindow(const schedule::Stage& stage, Block& block) : stage_(&stage) {
  for (const Binder& binder : stage.indices) {
    const std::string prefix = stage.tensor.name() + "_" + binder.index.name();
    for (const Symbol& bound : {begins_.emplace_back(prefix + "_held_begin", Scalar::Index),
                                ends_.emplace_back(prefix + "_held_end", Scalar::Index)}) {
      block.push_back({Declare{bound, index_constant(0)}});
    }
  }
}

Box SlidingWindow::advance(const Box& window, Block& block) {
  if (window.empty()) {
    return window;
  }
  const size_t moving = moving_dimension(window);
  Expr reusable = boolean(true);
  for (size_t d = 0; d < window.size(); ++d) {
    if (d != moving) {
      reusable = both(reusable, both(less_equal(read(begins_[d]), window[d].begin),
                                     less_equal(window[d].end, read(ends_[d]))));
    }
  }
  const Interval& range = window[moving];
  const Expr held_begin = read(begins_[moving]);
  const Expr held_end = read(ends_[moving]);
  const Expr forwards = both(reusable, less_equal(held_begin, range.begin));
  const Expr backwards =
      both(reusable, both(less(range.begin, held_begin), less_equal(range.end, held_end)));

  const std::string prefix = stage_->tensor.name() + "_" + stage_->indices[moving].index.name();
  const Symbol from(prefix + "_from", Scalar::Index);
  const Symbol to(prefix + "_to", Scalar::Index);
  block.push_back({Let{from, make(Op::If, {forwards, held_end, range.begin})}});
  block.push_back({Let{to, make(Op::If, {backwards, held_begin, range.end})}});
  for (size_t d = 0; d < window.size(); ++d) {
    block.push_back({Assign{begins_[d], window[d].begin}});
    block.push_back({Assign{ends_[d], window[d].end}});
  }
  Box fresh = window;
  fresh[moving] = intersection(range, {var(from), var(to)});
  return fresh;
}

std::vector<int64_t> SlidingWindow::folds(const Box& window, bool may_fold_innermost,
                                          const Facts& facts) const {
  std::vector<int64_t> folds = requested_folds(*stage_, window, facts);
  if (window.empty() || !stage_->folds.empty()) {
    return folds;
  }
  const size_t innermost = stage_->layout.empty() ? window.size() - 1 : stage_->layout.back();
  for (size_t d = 0; d < window.size(); ++d) {
    const auto extent = facts.constant_upper_bound(window[d].end - window[d].begin);
    if ((d != innermost || may_fold_innermost) && extent && *extent <= max_automatic_fold) {
      folds[d] = power_of_two_above(*extent);
    }
  }
  return folds;
}

std::vector<int64_t> requested_folds(const schedule::Stage& stage, const Box& window,
                                     const Facts& facts) {
  std::vector<int64_t> folds(window.size());
  for (const schedule::Fold& fold : stage.folds) {
    const Interval& range = window[fold.dimension];
    const std::string& index = stage.indices[fold.dimension].index.name();
    const std::optional<int64_t> extent = facts.constant_upper_bound(range.end - range.begin);
    if (!extent || (fold.extent == 0 && *extent > max_inferred_fold)) {
      throw Error(fold.location,
                  fmt::format("cannot fold `{}` of {}: the number of its values that are needed at "
                              "once has no constant bound",
                              index, describe(stage)),
                  "compute the stage inside the loop that moves along that index");
    }
    if (fold.extent != 0 && fold.extent < *extent) {
      throw Error(fold.location,
                  fmt::format("cannot fold `{}` of {} to {}: up to {} of its values are needed at "
                              "once",
                              index, describe(stage), fold.extent, *extent),
                  fmt::format("write `fold({}, {})`", index, *extent));
    }
    folds[fold.dimension] = fold.extent != 0 ? fold.extent : power_of_two_above(*extent);
  }
  return folds;
}

}  // namespace weft::codegen
