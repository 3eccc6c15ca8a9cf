// The two kinds of workspace. A function that gives false has run out of memory.
#pragma once

#include <array>
#include <cstdint>

#include "runtime/sparse/buffer.h"
#include "runtime/sparse_abi.h"

namespace weft::runtime {

/// Puts distinct keys in order, in time that depends on their number far more than on their range.
class KeySorter {
 public:
  /// For keys below `size`, which is at most `most_keys`.
  bool reserve(int64_t size);

  /// `is_touched` is set for just these keys, and is cleared. `keys` has `spare_keys` more places.
  void drain(int64_t* keys, int64_t count, uint8_t* is_touched);

  static constexpr int spare_keys = 8;
  static constexpr int64_t most_keys = int64_t{1} << 25;

  struct Scratch {
    std::array<uint64_t*, 3> bits;  // One for each key, one for each word of those, and so on.
    int64_t* list;
  };

 private:
  Buffer words_;
  Buffer spare_;
  Scratch scratch_{};
};

/// Gives each new key the next slot.
class SlotTable {
 public:
  bool reserve(int64_t most_slots);

  /// -1 if memory ran out.
  int64_t slot_of(int64_t key);

  /// Sorts the slots by key, lists their keys, and forgets every key.
  void drain(int64_t* slots, int64_t count, int64_t* keys);

 private:
  int64_t& cell_of(int64_t key) const;
  bool grow();

  Buffer keys_;   // By slot.
  Buffer cells_;  // 0, or one more than a slot.
  int cell_bits_ = 0;
  int64_t used_ = 0;
  int64_t most_slots_ = 0;
};

struct Workspace : weft_rt_workspace {
  Workspace() = default;
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  bool is_in_use = false;  // It has not been drained, so some flags may be set.
  int32_t which = 0;
  int32_t value_bytes = 0;
  int64_t size = -1;
  Buffer touched_buffer;
  Buffer value_buffer;
  Buffer slot_buffer;
  Buffer key_buffer;
  KeySorter sorter;
  SlotTable table;
};

/// A new array for a workspace. A large one takes memory only where it is touched.
bool allocate_lazily(Buffer& buffer, int64_t count, int64_t element_bytes, bool is_zeroed);

}  // namespace weft::runtime
