// Finds pairs of accesses that no barrier orders, whichever of them happened to run first.
//
// Blocks run one at a time from one grid barrier to the next. So a single clock, which ticks at
// each barrier and each new block, tells of an earlier access whether it was another block's, and
// which barriers have come since. Each element keeps two stamps of that clock, and they are never
// cleared.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/sim/limits.h"

namespace weft::sim {

enum class Touch : uint32_t { Read, Write, Atomic, UnfinishedCopy };

/// One access, or several by the threads whose numbers differ from `thread` in the low `spread`
/// bits.
struct Stamp {
  uint32_t time;
  uint32_t thread : 10;
  uint32_t spread : 4;
  Touch touch : 2;
  uint32_t line : 16;
};

struct Cell {
  Stamp written;  // A read must follow one of these writes of the same bits, or all these atomics.
  Stamp touched;  // An atomic, or a write of new bits, must follow all these plain accesses.
};

/// The cells of some memory. Those at multiples of four bytes are adjacent, so wide elements use
/// only a quarter of the pages.
struct Shadow {
  Cell* cells = nullptr;
  int64_t words = 0;
  bool is_shared = false;

  static int64_t words_in(int64_t bytes) { return (bytes + 3) / 4; }
  Cell& at(int64_t offset) const { return cells[((offset & 3) * words) + (offset >> 2)]; }
};

class RaceDetector {
 public:
  RaceDetector() = default;
  RaceDetector(const RaceDetector&) = delete;
  RaceDetector& operator=(const RaceDetector&) = delete;
  ~RaceDetector();

  /// Gives room for the launch's cells. They hold nothing that it could race with.
  Cell* begin_launch(int64_t cells);

  /// At the start of a launch, and after each grid barrier.
  void begin_phase();
  void begin_block();
  void pass_block_barrier() { barrier_time_ = tick(); }
  void pass_warp_barrier(int warp, uint32_t lanes);
  void set_thread(int thread) { thread_ = thread; }

  Stamp stamp(Touch touch, int line) const {
    Stamp access{now_, thread_};
    access.touch = touch;
    access.line = line;
    return access;
  }

  // Each of these records an access by the running thread, or gives the one that it races with.
  const Stamp* read(Cell& cell, Stamp access, bool is_shared) const;
  const Stamp* write(Cell& cell, Stamp access, bool is_shared, bool changes_bits) const;
  const Stamp* update(Cell& cell, Stamp access, bool is_shared) const;
  const Stamp* start_copy(Cell& cell, Stamp access) const;
  void finish_copy(Cell& cell) const;

  /// The turn of the block that made the access, if that is not the running one; otherwise -1.
  int64_t other_block(Stamp access) const;

 private:
  struct WarpTimes {
    uint32_t all_met = 0;
    std::array<std::array<uint32_t, warp_lanes>, warp_lanes> met{};  // For a pair of lanes.
  };

  uint32_t tick();
  void release_cells();

  bool is_in_flight(Stamp access) const {
    return access.touch == Touch::UnfinishedCopy && access.time >= block_start_;
  }

  /// Whether all the accesses come before what the running thread does now.
  bool precedes(Stamp accesses, bool is_shared) const {
    if (accesses.time < barrier_time_) {
      return is_shared || accesses.time < phase_start_ || accesses.time >= block_start_;
    }
    return (accesses.thread == thread_ && accesses.spread == 0) ||
           (accesses.time < now_ && precedes_in_warp(accesses));
  }
  bool precedes_in_warp(Stamp accesses) const;

  /// Whether the running thread may be one that wrote the present bits, or comes after one.
  bool has_seen(Stamp writes, bool is_shared) const {
    return precedes(writes, is_shared) ||
           (writes.touch == Touch::Write && writes.time >= block_start_ && includes_thread(writes));
  }

  bool includes_thread(Stamp accesses) const {
    return (accesses.thread ^ thread_) >> accesses.spread == 0;
  }

  void widen(Stamp& accesses) const {
    if (!includes_thread(accesses)) {
      accesses.spread = std::bit_width(accesses.thread ^ thread_);
    }
  }

  void merge(Stamp& accesses, Stamp access, bool is_shared) const {
    if (accesses.time == now_ && includes_thread(accesses)) {
      return;
    }
    if (precedes(accesses, is_shared)) {
      accesses = access;
    } else if (accesses.time >= block_start_) {  // Another block's races with all that is to come.
      accesses.time = access.time;
      widen(accesses);
    }
  }

  Cell* cells_ = nullptr;
  int64_t capacity_ = 0;

  uint32_t thread_ = 0;
  uint32_t now_ = 0;
  uint32_t phase_start_ = 0;
  uint32_t block_start_ = 0;
  uint32_t barrier_time_ = 0;
  std::vector<uint32_t> block_starts_;  // In this phase.
  std::array<WarpTimes, max_block_threads / warp_lanes> warps_{};
};

inline const Stamp* RaceDetector::read(Cell& cell, Stamp access, bool is_shared) const {
  if (!has_seen(cell.written, is_shared) || is_in_flight(cell.written)) {
    return &cell.written;
  }
  merge(cell.touched, access, is_shared);
  return nullptr;
}

inline const Stamp* RaceDetector::write(Cell& cell, Stamp access, bool is_shared,
                                        bool changes_bits) const {
  if (cell.written.touch >= Touch::Atomic &&
      (is_in_flight(cell.written) || !precedes(cell.written, is_shared))) {
    return &cell.written;
  }
  if (changes_bits) {
    if (!precedes(cell.touched, is_shared)) {
      return &cell.touched;
    }
    cell = {access, access};
    return nullptr;
  }
  merge(cell.touched, access, is_shared);
  if (!precedes(cell.written, is_shared)) {
    if (cell.written.time < block_start_) {
      cell.written = access;
    } else {
      widen(cell.written);
    }
  }
  return nullptr;
}

}  // namespace weft::sim
