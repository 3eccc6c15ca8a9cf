// Counts one launch. Lanes run one after another, so a warp's requests are put together afterwards:
// the nth access of each lane at a site, since the lanes last met, is taken to be one request.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <vector>

#include <string_view>
#include "runtime/sim/counts.h"
#include "runtime/sim/limits.h"
#include "runtime/sim/module.h"
#include "runtime/sim/region.h"

namespace weft::sim {

class Tally {
 public:
  Tally(const Kernel& kernel, int64_t blocks, int block_threads);

  void record(int line, int lane, Place place, Access access, int bytes);

  /// When the warp's lanes have met, or before another warp runs.
  void settle();

  void finish_thread(int64_t work);

  KernelCounts& counts() { return counts_; }

 private:
  struct Site {
    std::string_view buffer;  // The address of the name tells buffers apart.
    Access access;
    int bytes;
    size_t position;  // In `counts_.sites`.
    bool is_pending = false;
    std::array<std::vector<int64_t>, warp_lanes> offsets;
  };

  Site& site_at(int line, const Region& region, Access access, int bytes);
  void settle(Site& site);

  const Module& module_;
  KernelCounts counts_;
  std::deque<Site> sites_;
  std::vector<std::vector<Site*>> sites_by_line_;
  std::vector<Site*> pending_;
};

}  // namespace weft::sim
