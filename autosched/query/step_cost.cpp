#include "autosched/query/step_cost.h"

#include <algorithm>
#include <limits>

#include <cmath>
#include "autosched/query/survey.h"

namespace weft::autosched {
namespace {

constexpr double per_operation = 0.03;  // In vectors, with operands in registers.
constexpr double per_element = 0.15;    // Of a dense operand, read in order.
constexpr double per_dense_result = 0.3;
constexpr double per_candidate = 0.8;  // An entry that a loop walks over, for each operand.
constexpr double per_merged =
    3;  // A point of a union, for each tensor: the branches are a surprise.
constexpr double per_gather = 0.5;
constexpr double per_walk = 3;  // Starting a loop over entries.
constexpr double per_stored_entry = 3;
constexpr double per_sorted_entry = 12;
constexpr double per_workspace_term = 2.5;
constexpr double per_scattered_entry = 1;
constexpr double per_transposed_entry = 6;
constexpr double narrowest_vector = 4;

/// What a temporary may take, whatever the machine, so that plans are the same everywhere.
constexpr double memory_bytes = 0x1p33;
constexpr double entry_bytes = 12;
constexpr double element_bytes = 4;
/// A step that could blow up is taken only if no safe plan comes within this factor.
constexpr double possible_blow_up = 16;
constexpr double likely_blow_up = 1e4;

/// Real entries cluster, so paths meet more often than the estimates say. A product that does not
/// merge them after each index follows them all apart.
constexpr double repeated_paths = 2;

/// With more indices than this, orders start from one of them only.
constexpr int most_starts = 6;

double level_cost(const Space& space, const Join& join, Indices outer, double outer_points,
                  Indices index) {
  const auto users = std::ranges::count_if(
      join, [&](const Presence& operand) { return (operand.indices & index) != 0; });
  return outer_points * per_walk +
         likely_candidates(space, join, outer, index) * per_candidate * static_cast<double>(users);
}

/// Nests the loops greedily inside `outer`, which may be none: next is the index that leaves fewest
/// points.
double greedy_walk(const Space& space, const Join& join, Indices sparse, Indices outer) {
  double cost = outer != 0 ? level_cost(space, join, 0, 1, outer) : 0;
  double points = likely_points(space, join, outer);
  while (outer != sparse) {
    Indices next = 0;
    double fewest = std::numeric_limits<double>::infinity();
    for (const Indices index : members(sparse & ~outer)) {
      if (const double count = likely_points(space, join, outer | index);
          next == 0 || count < fewest) {
        next = index;
        fewest = count;
      }
    }
    cost += level_cost(space, join, outer, points, next);
    outer |= next;
    points = fewest;
  }
  return cost;
}

double walk_cost(const Space& space, const Join& join, Indices sparse) {
  if (sparse == 0 || std::popcount(sparse) > most_starts) {
    return greedy_walk(space, join, sparse, 0);
  }
  double least = std::numeric_limits<double>::infinity();
  for (const Indices first : members(sparse)) {
    least = std::min(least, greedy_walk(space, join, sparse, first));
  }
  return least;
}

double operations(const Loops& loops) {
  return static_cast<double>(std::max<size_t>(loops.operands, 2) - 1);
}

}  // namespace

Outcome outcome_of(const Space& space, const Join& join, const Join& mask, Indices indices) {
  Join masked = join;
  intersect(masked, mask);
  const Indices sparse = indices & indices_of(masked);
  const double row = space.volume(indices & ~sparse);
  const double present = likely_entries(space, masked, sparse);
  Outcome outcome{.indices = indices,
                  .entries = present * row,
                  .is_compressed = is_worth_compressing(present, space.volume(sparse))};
  double likely_bytes = space.volume(indices) * element_bytes;
  double most_bytes = likely_bytes;
  outcome.cost = space.volume(indices) * per_dense_result;
  if (outcome.is_compressed) {
    outcome.is_gathered = !is_subset(sparse, indices_of(mask)) && indices_of(join) != sparse;
    outcome.cost = present * ((outcome.is_gathered ? per_sorted_entry : per_stored_entry) +
                              row * per_dense_result);
    const double bytes = entry_bytes + (row - 1) * element_bytes;
    likely_bytes = present * bytes;
    most_bytes = most_bytes > memory_bytes ? entries(space, masked, sparse).most * bytes : 0;
    if (const Indices own = indices & indices_of(join); own != 0) {
      outcome.join = {projected(space, join, members(own))};
    }
  }
  outcome.risk = likely_bytes > memory_bytes ? likely_blow_up
                 : most_bytes > memory_bytes ? possible_blow_up
                                             : 1;
  return outcome;
}

double loop_cost(const Space& space, const Loops& loops, const Outcome& outcome) {
  const Indices sparse = indices_of(loops.join) & loops.indices;
  const Indices dense = loops.indices & ~sparse;
  const double points = likely_points(space, loops.join, sparse);
  const double row = dense != 0 ? std::max(space.volume(dense), narrowest_vector) : 1;
  double cost =
      walk_cost(space, loops.join, sparse) + points * row * operations(loops) * per_operation;
  cost += points * static_cast<double>(loops.merged) * per_merged;
  for (const Indices operand : loops.dense) {
    const double elements = space.volume(operand & dense) * per_element;
    cost += (operand & sparse) != 0 ? points * (per_gather + elements) : elements;
  }
  if (outcome.is_gathered) {
    const int merged_late = std::max(0, std::popcount(sparse & ~outcome.indices) - 1);
    cost = (cost + points * per_workspace_term) * std::pow(repeated_paths, merged_late);
  }
  const bool is_vector = std::has_single_bit(outcome.indices);
  return cost + loops.transposed * (is_vector ? per_scattered_entry : per_transposed_entry);
}

double arithmetic_cost(const Space& space, const Loops& loops) {
  return space.volume(loops.indices) * operations(loops) * per_operation;
}

}  // namespace weft::autosched
