#include "runtime/sim/block.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "runtime/sim/fault.h"
#include "runtime/sim/launch.h"
#include "runtime/sim/memory.h"

namespace weft::sim {
namespace {

constexpr Collective block_barrier{"__syncthreads"};
constexpr Collective grid_barrier{"grid_barrier"};

uint32_t first_bits(int count) {
  return count >= 32 ? all_lanes : (1U << count) - 1;
}

std::string describe_wait(const Thread& thread) {
  const char* name = thread.waits_for->name;
  return thread.mask == 0 || thread.waits_for->needs_whole_warp
             ? fmt::format("waits at `{}`", name)
             : fmt::format("waits at `{}` with mask {:#010x}", name, thread.mask);
}

}  // namespace

Block::Block(Launch& launch)
    : launch_(launch),
      threads_(launch.shape.block_threads),
      warps_((launch.shape.block_threads + warp_lanes - 1) / warp_lanes),
      shared_(Shadow::words_in(launch.shape.shared_bytes) * 4) {}

void Block::reset() {
  std::ranges::fill(shared_, poison);
  alive_ = std::ssize(threads_);
  for (int warp = 0; warp < std::ssize(warps_); ++warp) {
    warps_[warp].alive = first_bits(alive_ - (warp * warp_lanes));
  }
}

bool Block::run() {
  release_all();
  at_grid_barrier_ = 0;
  pick_thread();
  launch_.fibers.run(fiber_to_run(), [this] { return serve(); });
  if (alive_ > 0 && at_grid_barrier_ < std::ssize(threads_)) {
    report_deadlock();
  }
  return alive_ == 0;
}

Region& Block::shared_part(int64_t offset, int64_t count, int element_bytes) {
  const int line = launch_.registers.line;
  const int64_t end = offset + (count * element_bytes);
  for (auto& [part_line, region] : parts_) {
    if (part_line == line && region.begin == offset && region.end == end &&
        region.element_bytes == element_bytes) {
      return region;
    }
  }
  const std::string_view name = launch_.kernel.module->name_defined_at(line, "shared");
  if (end > launch_.shape.shared_bytes) {
    throw Fault(Result::IllegalAddress,
                fmt::format("`{}` ends at byte {} of shared memory, but the launch gave {} bytes",
                            name, end, launch_.shape.shared_bytes));
  }
  const Region region{shared_.data(), offset, end,           true,
                      &launch_,       name,   element_bytes, launch_.shared_shadow};
  return parts_.emplace_back(Part{line, region}).region;
}

void Block::wait_for_block() {
  arrive(block_barrier, 0);
  if (at_block_barrier_++ == 0) {
    first_at_barrier_ = running_;
  } else if (threads_[first_at_barrier_].line != thread().line) {
    report_divergence(running_, first_at_barrier_);
  }
  if (at_block_barrier_ == std::ssize(threads_)) {
    at_block_barrier_ = 0;
    launch_.races.pass_block_barrier();
    launch_.count(&KernelCounts::block_barriers);
    release_all();
  }
  suspend();
}

void Block::wait_for_grid() {
  arrive(grid_barrier, 0);
  ++at_grid_barrier_;
  suspend();
}

void Block::meet(const Collective& collective, uint32_t mask, void* operands) {
  if ((mask >> lane() & 1) == 0) {
    throw Fault(Result::LaunchFailed,
                fmt::format("the mask {:#010x} of `{}` leaves out the lane that calls it", mask,
                            collective.name));
  }
  arrive(collective, mask);
  warps_[warp_].operands[lane()] = operands;
  warps_[warp_].meeting |= 1U << lane();
  try_to_meet(lane());
  suspend();
}

/// Runs threads from their starts, until the next turn is that of one which has its own fiber.
Fiber* Block::serve() {
  for (;;) {
    launch_.kernel.entry->run(launch_.arguments.data());
    finish_thread();
    if (!pick_thread()) {
      return launch_.fibers.home();
    }
    if (thread().fiber != nullptr) {
      return fiber_to_run();
    }
  }
}

void Block::finish_thread() {
  Thread& self = thread();
  self.copies.clear();
  self.committed_copies = 0;
  if (launch_.tally) {
    launch_.tally->finish_thread(std::exchange(self.work, 0));
  }
  --alive_;
  Warp& warp = warps_[warp_];
  warp.alive &= ~(1U << lane());
  // A mask may name lanes that have ended.
  for (uint32_t rest = warp.meeting; rest != 0; rest &= (rest - 1) & warp.meeting) {
    try_to_meet(std::countr_zero(rest));
  }
}

bool Block::pick_thread() {
  if (warps_[warp_].ready == 0) {
    launch_.settle_counts();
    ready_warps_ &= ~(1U << warp_);
    if (ready_warps_ == 0) {
      return false;
    }
    warp_ = launch_.turns.pick(ready_warps_);
  }
  const int next = launch_.turns.pick(warps_[warp_].ready);
  warps_[warp_].ready &= ~(1U << next);
  focus((warp_ * warp_lanes) + next);
  return true;
}

void Block::focus(int thread) {
  running_ = thread;
  launch_.registers.thread.x = thread;
  launch_.registers.line = threads_[thread].line;
  launch_.races.set_thread(thread);
}

Fiber* Block::fiber_to_run() {
  Fiber* own = std::exchange(thread().fiber, nullptr);
  return own != nullptr ? own : launch_.fibers.take_spare();
}

void Block::arrive(const Collective& collective, uint32_t mask) {
  Thread& self = thread();
  self.waits_for = &collective;
  self.mask = mask;
  self.line = launch_.registers.line;
}

void Block::suspend() {
  Fibers& fibers = launch_.fibers;
  Thread& self = thread();
  self.fiber = fibers.current();
  Fiber* next = pick_thread() ? fiber_to_run() : fibers.home();
  if (next != fibers.current()) {
    fibers.switch_to(next);
  }
  self.waits_for = nullptr;
}

void Block::release_all() {
  launch_.settle_counts();
  for (Warp& warp : warps_) {
    warp.ready = warp.alive;
  }
  ready_warps_ = first_bits(std::ssize(warps_));
  warp_ = launch_.turns.pick(ready_warps_);
}

void Block::try_to_meet(int lane) {
  Warp& warp = warps_[warp_];
  const Thread* lanes = &threads_[warp_ * warp_lanes];
  const Thread& self = lanes[lane];
  const Collective& collective = *self.waits_for;
  const uint32_t needed = collective.needs_whole_warp ? all_lanes : self.mask & warp.alive;
  if ((warp.meeting & needed) != needed) {
    return;
  }
  for (uint32_t rest = needed; rest != 0; rest &= rest - 1) {
    const Thread& other = lanes[std::countr_zero(rest)];
    if (other.waits_for != &collective || other.mask != self.mask ||
        (collective.needs_whole_warp && other.line != self.line)) {
      return;
    }
  }
  collective.execute(launch_, {warp_, needed, warp.operands});
  warp.meeting &= ~needed;
  warp.ready |= needed;
  if (needed == warp.alive) {
    launch_.settle_counts();
  }
}

void Block::report_divergence(int thread, int other) {
  focus(thread);
  const std::string start = "divergent barrier: this thread " + describe_wait(threads_[thread]);
  if (other >= std::ssize(threads_)) {
    throw Fault(Result::LaunchFailed, start + ", which needs a whole warp");
  }
  const Thread& absent = threads_[other];
  if (absent.waits_for == nullptr) {
    throw Fault(Result::LaunchFailed, fmt::format("{}, but thread {} has ended", start, other));
  }
  throw Fault(Result::LaunchFailed,
              fmt::format("{}, but thread {} {} on line {}", start, other, describe_wait(absent),
                          absent.line),
              absent.line);
}

/// Names a thread that waits, and one that it waits for in vain.
void Block::report_deadlock() {
  const auto waits = [](const Thread& thread) { return thread.waits_for != nullptr; };
  const int thread = std::ranges::find_if(threads_, waits) - threads_.begin();
  const Thread& self = threads_[thread];
  const int first = self.mask == 0 ? 0 : thread - (thread % warp_lanes);
  const auto is_awaited = [&](int other) {
    return self.mask == 0 || self.waits_for->needs_whole_warp ||
           ((self.mask >> (other - first) & 1) != 0 && waits(threads_[other]));
  };
  const auto has_come = [&](const Thread& other) {
    return other.waits_for == self.waits_for && other.mask == self.mask &&
           (other.line == self.line || !self.waits_for->needs_whole_warp);
  };
  int other = first;
  while (other < std::ssize(threads_) && (!is_awaited(other) || has_come(threads_[other]))) {
    ++other;
  }
  report_divergence(thread, other);
}

}  // namespace weft::sim
