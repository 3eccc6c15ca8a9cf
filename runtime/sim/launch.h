// One run of a kernel over a grid.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/sim/block.h"
#include "runtime/sim/memory.h"
#include "runtime/sim/module.h"
#include "runtime/sim/order.h"
#include "runtime/sim/races.h"
#include "runtime/sim/tally.h"

namespace weft::sim {

/// What lasts from one launch to the next.
struct Machine {
  Memory memory;
  Fibers fibers;
  RaceDetector races;
  Order order;
  std::optional<Counts> counts;
};

struct Shape {
  Dimensions grid;
  int64_t block_threads;
  int64_t shared_bytes;
  bool is_cooperative;

  uint64_t blocks() const { return uint64_t{grid.x} * grid.y * grid.z; }
};

/// How many such blocks one multiprocessor holds.
int resident_blocks(int64_t block_threads, int64_t shared_bytes);

/// `values` has the address of each argument. A Fault names the kernel, line, block and thread.
void launch(Machine& machine, const Kernel& kernel, const Shape& shape, void* const* values);

/// What the instructions of a running kernel work on.
struct Launch {
  const Kernel& kernel;
  Shape shape;
  Registers& registers;
  Fibers& fibers;
  RaceDetector& races;
  Turns turns;
  std::optional<Tally> tally;
  std::vector<Region> regions;
  std::vector<Argument> arguments;
  Shadow shared_shadow;
  Block* block = nullptr;

  Dimensions block_at(uint64_t turn) const;

  void count(int64_t KernelCounts::* counter) {
    if (tally) {
      ++(tally->counts().*counter);
    }
  }

  void settle_counts() {
    if (tally) {
      tally->settle();
    }
  }
};

std::string to_string(Dimensions index);

}  // namespace weft::sim
