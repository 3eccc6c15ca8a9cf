// What the steps of sparse loops cost, in cycles of one core. Most of each figure is mispredicted
// branches, so they were measured on irregular graphs.
#pragma once

#include <array>
#include <cmath>

#include "autosched/model/machine.h"

namespace weft::autosched::cycles {

constexpr double dense_step = 0.5;
constexpr double dense_start = 2;
constexpr double walk_step = 1;
/// Its length is a surprise each time.
constexpr double walk_start = 14;
/// For each entry of two operands that are merged. More than two cost half as much again.
constexpr double finger = 7;
constexpr double table_fill = 1.5;
constexpr double table_probe = 2;
/// For a probe that finds something, which the processor did not expect.
constexpr double hit = 5;
constexpr double hash_probe = 25;
constexpr double hash_insert = 20;

constexpr double append = 3;
constexpr double open_fiber = 20;
constexpr double workspace_update = 3;
constexpr double workspace_drain = 14;
constexpr double hashed_workspace_update = 35;
constexpr double hashed_workspace_drain = 90;
/// For each entry of a matrix that is transposed by counting its columns.
constexpr double transpose = 16;
constexpr double sort = 60;
/// For each byte of a temporary that no cache holds: its pages have to be found and cleared.
constexpr double fresh_byte = 0.4;

/// Finding one coordinate among so many.
inline double search(double entries) {
  return 14 + 5 * std::log2(1 + entries);
}

/// Reading a cache line out of order, from a tensor of that size. Several misses overlap.
inline double miss(const Machine& machine, double bytes) {
  constexpr std::array<double, 4> by_level{0, 0.7, 2.5, 9};
  return by_level[machine.level_holding(bytes)];
}

}  // namespace weft::autosched::cycles
