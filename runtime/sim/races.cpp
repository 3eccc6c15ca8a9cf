#include "runtime/sim/races.h"

#include <sys/mman.h>

#include <algorithm>
#include <limits>
#include <new>

#include "runtime/sim/fault.h"

namespace weft::sim {

RaceDetector::~RaceDetector() {
  release_cells();
}

void RaceDetector::release_cells() {
  if (cells_ != nullptr) {
    munmap(cells_, capacity_ * sizeof(Cell));
  }
  cells_ = nullptr;
  capacity_ = 0;
}

Cell* RaceDetector::begin_launch(int64_t cells) {
  if (now_ > 1U << 28) {  // So that most of the clock's range is left for any one launch.
    release_cells();
    warps_ = {};
    now_ = 0;
  }
  if (cells > capacity_) {
    release_cells();
    const int64_t capacity = cells + (cells / 2);
    void* pages = mmap(nullptr, capacity * sizeof(Cell), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) {
      throw std::bad_alloc();
    }
    cells_ = static_cast<Cell*>(pages);
    capacity_ = capacity;
  }
  return cells_;
}

void RaceDetector::begin_phase() {
  phase_start_ = tick();
  block_starts_.clear();
}

void RaceDetector::begin_block() {
  block_start_ = barrier_time_ = tick();
  block_starts_.push_back(block_start_);
}

void RaceDetector::pass_warp_barrier(int warp, uint32_t lanes) {
  WarpTimes& times = warps_[warp];
  const uint32_t time = tick();
  if (lanes == all_lanes) {
    times.all_met = time;
    return;
  }
  for (uint32_t rows = lanes; rows != 0; rows &= rows - 1) {
    for (uint32_t columns = lanes; columns != 0; columns &= columns - 1) {
      times.met[std::countr_zero(rows)][std::countr_zero(columns)] = time;
    }
  }
}

const Stamp* RaceDetector::update(Cell& cell, Stamp access, bool is_shared) const {
  if (is_in_flight(cell.written)) {
    return &cell.written;
  }
  if (!precedes(cell.touched, is_shared)) {
    return &cell.touched;
  }
  merge(cell.written, access, is_shared);
  return nullptr;
}

const Stamp* RaceDetector::start_copy(Cell& cell, Stamp access) const {
  // Two copies to one place are compared when they land.
  return is_in_flight(cell.written) ? nullptr : write(cell, access, true, true);
}

void RaceDetector::finish_copy(Cell& cell) const {
  if (is_in_flight(cell.written)) {
    cell = {};
  }
}

int64_t RaceDetector::other_block(Stamp access) const {
  if (access.time >= block_start_) {
    return -1;
  }
  return std::ranges::upper_bound(block_starts_, access.time) - block_starts_.begin() - 1;
}

uint32_t RaceDetector::tick() {
  if (now_ == std::numeric_limits<uint32_t>::max()) {
    throw Fault(Result::LaunchFailed, "the launch passes too many barriers to simulate");
  }
  return ++now_;
}

bool RaceDetector::precedes_in_warp(Stamp accesses) const {
  const uint32_t group = 1U << accesses.spread;
  if (group > warp_lanes || accesses.thread / warp_lanes != thread_ / warp_lanes) {
    return false;
  }
  const WarpTimes& times = warps_[thread_ / warp_lanes];
  if (accesses.time < times.all_met) {
    return true;
  }
  const uint32_t own_lane = thread_ % warp_lanes;
  const uint32_t first = accesses.thread % warp_lanes / group * group;
  for (uint32_t lane = first; lane < first + group; ++lane) {
    if (lane != own_lane && accesses.time >= times.met[own_lane][lane]) {
      return false;
    }
  }
  return true;
}

}  // namespace weft::sim
