// Reductions that threads share: along rows, which are contiguous, or down columns.
#pragma once

#include <string>

#include "autosched/gpu/draft.h"

namespace weft::autosched::gpu {

/// For rows that take a warp or less.
constexpr int64_t block_of_rows = 128;

/// The work for one result, or for one slice of several stages that are fused.
struct Row {
  double length = 1;
  double count = 1;  // Of such rows.
  int64_t vector = 1;
  bool is_bounded = false;  // `length` is known, or at least never exceeded.
  int held = 0;             // The tensors whose rows are wanted in registers.
};

/// The threads that take a row.
struct RowTeam {
  int64_t threads = 1;
  int64_t vector = 1;
  bool holds = false;  // The loops over the row are unrolled, so its elements can be registers.

  bool is_within_warp() const { return threads <= warp; }
  /// Such as "a warp".
  std::string describe() const;
};

RowTeam team_of(int64_t threads, const Row& row);
RowTeam choose_row_team(const Model& model, const Task& task, const Row& row);

/// Spreads a team over loops whose last is contiguous, and gives them as they should be nested.
/// Every stage that is given the same team and extents has the same elements in each thread.
Names spread_over_row(Loops& loops, Spans row, const RowTeam& team, bool may_fuse);

/// Gives each team a row, and finishes the chain. Gives the loop whose one iteration is a row.
std::string spread_rows(Loops& loops, const Task& task, Spans rows, const RowTeam& team,
                        const Names& inner);

/// The reducing axes, with the one that the operands are contiguous along last.
Axes row_axes(const Nest& nest);
bool may_fuse(const Nest& nest, const Axes& axes);

void write_row_reduction(Draft& draft, const Task& task);

/// The elements that one block of a column reduction takes.
int64_t columns_in_block(const Model& model, const Task& task);
void write_column_reduction(Draft& draft, const Task& task);

}  // namespace weft::autosched::gpu
