#include "runtime/sparse/workspace.h"

#include <algorithm>
#include <cstring>

#include "runtime/error.h"
#include "runtime/sparse/arena.h"

namespace weft::runtime {
namespace {

/// A hashed workspace reserves addresses for this many slots, or as many as it is granted.
constexpr int64_t most_hashed_slots = int64_t{1} << 32;
constexpr int64_t least_hashed_slots = int64_t{1} << 16;

/// Flags that earlier calls have left clean cost nothing, so a call's time goes by what it touches.
bool allocate_flags(Workspace& workspace, int64_t count) {
  if (workspace.is_hashed != 0) {
    return allocate_lazily(workspace.touched_buffer, count, 1, true);
  }
  workspace.touched_buffer = Buffer(Use::Zeros);
  return workspace.touched_buffer.reserve(count, 1);
}

bool allocate_slots(Workspace& workspace, int64_t count) {
  if (!allocate_flags(workspace, count) ||
      !allocate_lazily(workspace.value_buffer, count, workspace.value_bytes, false) ||
      !allocate_lazily(workspace.slot_buffer, count + KeySorter::spare_keys, sizeof(int64_t),
                       false)) {
    return false;
  }
  workspace.is_touched = workspace.touched_buffer.data<uint8_t>();
  workspace.values = workspace.value_buffer.data();
  workspace.slots = workspace.keys = workspace.slot_buffer.data<int64_t>();
  return true;
}

bool allocate_hashed(Workspace& workspace, int64_t size) {
  for (int64_t count = std::min(size, most_hashed_slots); count >= least_hashed_slots; count /= 4) {
    if (allocate_slots(workspace, count) && workspace.table.reserve(count) &&
        allocate_lazily(workspace.key_buffer, count + 1, sizeof(int64_t), false)) {
      workspace.keys = workspace.key_buffer.data<int64_t>();
      return true;
    }
  }
  return false;
}

[[gnu::noinline]] bool enlarge(Workspace& workspace, int64_t size, int32_t value_bytes) {
  workspace.is_hashed = size > KeySorter::most_keys ? 1 : 0;
  // Doubling keeps a size that rises with every row from costing its square.
  size =
      std::max(size, std::min(2 * workspace.size,
                              workspace.is_hashed != 0 ? most_hashed_slots : KeySorter::most_keys));
  workspace.size = -1;
  workspace.value_bytes = value_bytes;
  if (workspace.is_hashed != 0
          ? !allocate_hashed(workspace, size)
          : !allocate_slots(workspace, size) || !workspace.sorter.reserve(size)) {
    return false;
  }
  workspace.size = std::min(size, INT64_MAX / 2);
  return true;
}

}  // namespace

bool allocate_lazily(Buffer& buffer, int64_t count, int64_t element_bytes, bool is_zeroed) {
  const int64_t most_eager_bytes = is_zeroed ? int64_t{1} << 20 : int64_t{32} << 20;
  const bool is_eager = count * element_bytes <= most_eager_bytes;
  buffer = Buffer(is_eager ? Use::Fixed : Use::Reservation);
  if (!buffer.reserve(count, element_bytes)) {
    return false;
  }
  if (is_eager && is_zeroed) {
    std::memset(buffer.data(), 0, count * element_bytes);
  }
  return true;
}

Workspace::~Workspace() {
  if (is_in_use && is_hashed == 0) {
    std::fill_n(touched_buffer.data(), touched_buffer.bytes(), 0);
  }
}

bool SlotTable::reserve(int64_t most_slots) {
  most_slots_ = most_slots;
  used_ = 0;
  cell_bits_ = 7;
  return allocate_lazily(keys_, most_slots, sizeof(int64_t), false) && grow();
}

/// The one that holds the key, or the empty one where it belongs.
int64_t& SlotTable::cell_of(int64_t key) const {
  auto* cells = cells_.data<int64_t>();
  const uint64_t mask = (uint64_t{1} << cell_bits_) - 1;
  uint64_t cell = static_cast<uint64_t>(key) * 0x9e3779b97f4a7c15 >> (64 - cell_bits_);
  while (cells[cell] != 0 && keys_.data<int64_t>()[cells[cell] - 1] != key) {
    cell = (cell + 1) & mask;
  }
  return cells[cell];
}

bool SlotTable::grow() {
  Buffer larger;
  if (!allocate_lazily(larger, int64_t{2} << cell_bits_, sizeof(int64_t), true)) {
    return false;
  }
  cells_ = std::move(larger);
  ++cell_bits_;
  for (int64_t slot = 0; slot < used_; ++slot) {
    cell_of(keys_.data<int64_t>()[slot]) = slot + 1;
  }
  return true;
}

int64_t SlotTable::slot_of(int64_t key) {
  if (2 * used_ >> cell_bits_ != 0 && !grow()) {
    return -1;
  }
  int64_t& cell = cell_of(key);
  if (cell == 0) {
    if (used_ == most_slots_) {
      fail(WEFT_OUT_OF_MEMORY, "out of memory: a sparse workspace is full");
      return -1;
    }
    keys_.data<int64_t>()[used_] = key;
    cell = ++used_;
  }
  return cell - 1;
}

void SlotTable::drain(int64_t* slots, int64_t count, int64_t* keys) {
  const auto key_of = [all = keys_.data<int64_t>()](int64_t slot) { return all[slot]; };
  std::ranges::sort(slots, slots + count, {}, key_of);
  std::transform(slots, slots + count, keys, key_of);
  while (used_ > 0) {  // The newest first, so that no search meets a gap that was not there before.
    cell_of(key_of(--used_)) = 0;
  }
}

}  // namespace weft::runtime

weft_rt_workspace* weft_rt_thread_workspace(weft_rt_arena* arena, int32_t which, int64_t size,
                                            int32_t value_bytes) {
  using namespace weft::runtime;
  if (size < 0) {
    fail(WEFT_OUT_OF_MEMORY,
         "out of memory: a sparse workspace has more points than 64 bits can number");
    return nullptr;
  }
  Workspace* workspace =
      arena->workspaces.find([&](const Workspace& own) { return own.which == which; });
  workspace = workspace != nullptr ? workspace : arena->workspaces.add();
  if (workspace == nullptr) {
    return nullptr;
  }
  workspace->which = which;
  const bool suffices =
      std::min(size, most_hashed_slots) <= workspace->size && value_bytes <= workspace->value_bytes;
  workspace->is_in_use = suffices || enlarge(*workspace, size, value_bytes);
  return workspace->is_in_use ? workspace : nullptr;
}

int64_t weft_rt_workspace_slot(weft_rt_workspace* workspace, int64_t key) {
  return workspace->is_hashed != 0
             ? static_cast<weft::runtime::Workspace*>(workspace)->table.slot_of(key)
             : key;
}

void weft_rt_drain_workspace(weft_rt_workspace* workspace, int64_t count) {
  auto& whole = *static_cast<weft::runtime::Workspace*>(workspace);
  whole.is_in_use = false;
  if (whole.is_hashed == 0) {
    whole.sorter.drain(whole.slots, count, whole.is_touched);
    return;
  }
  std::for_each_n(whole.slots, count, [&](int64_t slot) { whole.is_touched[slot] = 0; });
  whole.table.drain(whole.slots, count, whole.keys);
}
