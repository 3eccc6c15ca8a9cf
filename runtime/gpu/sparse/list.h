// A sparse tensor on a GPU while it is being made: a list of entries, in any order.
#pragma once

#include <atomic>
#include <cstdint>

#include <weft/sparse.h>

#include <array>
#include <span>
#include "runtime/gpu/sparse/column.h"

namespace weft::runtime::gpu {

class Allocations;
class Call;
class Launcher;

/// A list that combines takes in this many entries at a time, or as many as it has if that is more.
/// So its memory follows its totals and not its terms. Tests lower it.
inline std::atomic<int64_t> least_batch = int64_t{1} << 25;

/// Its columns are scratch memory of the call.
struct EntryList {
  std::span<Column> all_keys() { return {keys.data(), static_cast<size_t>(tensor.level_count)}; }

  Call* call = nullptr;
  weft_sparse tensor{};  // With no arrays until its levels are built.
  uint64_t fill = 0;
  Combine combine = Combine::Nothing;  // Then entries with the same keys have the same value.
  std::array<Column, WEFT_MAX_LEVELS> keys{};  // Their coordinates in each level.
  Column values{};
  int64_t count = 0;
  int64_t first_new = 0;  // Of the entries that were last made room for.
};

/// Makes room for `count` more entries.
void extend(const Launcher& launcher, EntryList& list, int64_t count);

/// Puts the entries in their format's order, and makes one of any that have the same keys.
void put_in_order(const Launcher& launcher, EntryList& list);

/// Numbers the runs of entries that agree in the first `levels`, of which there are `runs`. The
/// column has that number as one more element.
Column number_runs(const Launcher& launcher, const EntryList& list, int levels, int64_t& runs);

/// Gives the tensor the arrays of a list that is in order, and hands them to `owner`.
void build_levels(const Launcher& launcher, EntryList& list, Allocations& owner);

}  // namespace weft::runtime::gpu

struct weft_rt_list : weft::runtime::gpu::EntryList {};
