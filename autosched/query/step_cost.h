// The time of one step of a plan, a nest of loops that reduces a product, in nanoseconds on one
// core.
//
// It assumes that the physical planner finds a good order, and is only good enough to rank plans
// that differ by more than their loops do.
#pragma once

#include <vector>

#include "autosched/statistics/join.h"

namespace weft::autosched {

/// What a step gives.
struct Outcome {
  Indices indices = 0;
  double entries = 0;  // Likely, under its mask.
  bool is_compressed = false;
  bool is_gathered = false;  // Its entries come in no order, and go through a workspace.
  Join join;                 // As a reader sees it: empty if that is dense.
  double cost = 0;           // Of storing it.
  double risk = 1;           // Multiplies the cost of a step whose result may not fit in memory.
};

/// The reduction of `join` to `indices`, which is needed only at the points of `mask`.
Outcome outcome_of(const Space& space, const Join& join, const Join& mask, Indices indices);

struct Loops {
  Indices indices = 0;
  Join join;                   // Its sparse operands and masks.
  std::vector<Indices> dense;  // Its other operands.
  size_t operands = 0;
  size_t merged = 0;      // The sparse tensors in its operands that are sums of several.
  double transposed = 0;  // The entries of operands that are not stored by the result's indices.
};

double loop_cost(const Space& space, const Loops& loops, const Outcome& outcome);

/// For a kernel with no sparse tensor. Its scheduler can fuse the traffic away, so this is just the
/// arithmetic.
double arithmetic_cost(const Space& space, const Loops& loops);

}  // namespace weft::autosched
