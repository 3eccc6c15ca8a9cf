// The threads of one block, and where they wait for one another. A thread runs until it must wait,
// and a warp until all of its lanes must.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "runtime/sim/fibers.h"
#include "runtime/sim/limits.h"
#include "runtime/sim/region.h"

namespace weft::sim {

/// Lanes that have met, and what each brought.
struct Meeting {
  int warp;
  uint32_t lanes;
  const std::array<void*, warp_lanes>& operands;

  template <class T>
  T& of(int lane) const {
    return *static_cast<T*>(operands[lane]);
  }
};

/// An instruction that threads execute together.
struct Collective {
  const char* name;
  bool needs_whole_warp = false;  // And all at one place in the code.
  void (*execute)(Launch&, const Meeting&) = nullptr;
};

struct AsyncCopy {
  Place to;
  int bytes;
  int line;
  std::array<std::byte, 16> value;
};

struct Thread {
  Fiber* fiber = nullptr;  // While it waits, and until it runs again.
  const Collective* waits_for = nullptr;
  uint32_t mask = 0;
  int line = 0;

  std::vector<AsyncCopy> copies;
  size_t committed_copies = 0;
  int64_t work = 0;
};

class Block {
 public:
  explicit Block(Launch& launch);

  /// Starts afresh, with poisoned shared memory.
  void reset();

  /// Until all threads have ended, or all wait at a grid barrier. Whether they have ended.
  bool run();

  // The rest is for the running thread.
  int thread_number() const { return running_; }
  int lane() const { return running_ % warp_lanes; }
  Thread& thread() { return threads_[running_]; }

  Region& shared_part(int64_t offset, int64_t count, int element_bytes);
  void wait_for_block();
  void wait_for_grid();
  void meet(const Collective& collective, uint32_t mask, void* operands);

 private:
  struct Warp {
    uint32_t alive = 0;
    uint32_t ready = 0;
    uint32_t meeting = 0;
    std::array<void*, warp_lanes> operands{};
  };

  Fiber* serve();
  void finish_thread();
  bool pick_thread();
  void focus(int thread);
  Fiber* fiber_to_run();
  void arrive(const Collective& collective, uint32_t mask);
  void suspend();
  void release_all();
  void try_to_meet(int lane);
  [[noreturn]] void report_divergence(int thread, int other);
  [[noreturn]] void report_deadlock();

  Launch& launch_;
  std::vector<Thread> threads_;
  std::vector<Warp> warps_;
  std::vector<std::byte> shared_;
  struct Part {
    int line;
    Region region;
  };
  std::deque<Part> parts_;

  int running_ = 0;
  int warp_ = 0;
  uint32_t ready_warps_ = 0;
  int alive_ = 0;
  int at_block_barrier_ = 0;
  int first_at_barrier_ = 0;
  int at_grid_barrier_ = 0;
};

}  // namespace weft::sim
