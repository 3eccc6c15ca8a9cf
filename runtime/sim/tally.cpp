#include "runtime/sim/tally.h"

#include <algorithm>
#include <span>

namespace weft::sim {
namespace {

constexpr int sector_bytes = 32;
constexpr int banks = 32;
constexpr int bank_bytes = 4;

/// Bounds the memory for a lane that runs alone for very long. Its requests then count as its own.
constexpr size_t max_pending_accesses = 1 << 20;

/// Divides by a power of two, sorts, and drops repeats.
std::span<int64_t> distinct_units(std::span<int64_t> offsets, int unit) {
  const int shift = std::countr_zero(static_cast<unsigned>(unit));
  for (int64_t& offset : offsets) {
    offset >>= shift;
  }
  if (!std::ranges::is_sorted(offsets)) {
    std::ranges::sort(offsets);
  }
  return offsets.first(std::unique(offsets.begin(), offsets.end()) - offsets.begin());
}

void add_sectors(std::span<int64_t> offsets, int bytes, Traffic& traffic) {
  const std::span<int64_t> elements = distinct_units(offsets, bytes);
  traffic.least_sectors += ((std::ssize(elements) * bytes) + sector_bytes - 1) / sector_bytes;
  traffic.sectors += std::ssize(distinct_units(elements, sector_bytes / bytes));
}

/// Lanes that want the same word share a pass. An aligned access of several words conflicts in all
/// of its banks alike, so those count as one wide bank.
void add_conflicts(std::span<int64_t> offsets, int bytes, Traffic& traffic) {
  const int width = std::max(bytes, bank_bytes);
  const int wide_banks = banks * bank_bytes / width;
  std::array<int, banks> passes{};
  int most = 1;
  for (const int64_t unit : distinct_units(offsets, width)) {
    most = std::max(most, ++passes[unit & (wide_banks - 1)]);
  }
  traffic.bank_conflicts += most - 1;
}

}  // namespace

Tally::Tally(const Kernel& kernel, int64_t blocks, int block_threads)
    : module_(*kernel.module), counts_{kernel.entry->name, 1, blocks, blocks * block_threads} {}

void Tally::record(int line, int lane, Place place, Access access, int bytes) {
  Site& site = site_at(line, *place.region, access, bytes);
  if (site.offsets[lane].size() == max_pending_accesses) {
    settle();
  }
  if (!site.is_pending) {
    site.is_pending = true;
    pending_.push_back(&site);
  }
  site.offsets[lane].push_back(place.offset);
}

void Tally::settle() {
  for (Site* site : pending_) {
    settle(*site);
  }
  pending_.clear();
}

void Tally::finish_thread(int64_t work) {
  counts_.work += work;
  counts_.busiest_work = std::max(counts_.busiest_work, work);
}

Tally::Site& Tally::site_at(int line, const Region& region, Access access, int bytes) {
  if (line >= std::ssize(sites_by_line_)) {
    sites_by_line_.resize(line + 1);
  }
  for (Site* site : sites_by_line_[line]) {
    if (site->buffer.data() == region.name.data() && site->access == access &&
        site->bytes == bytes) {
      return *site;
    }
  }
  Site& site = sites_.emplace_back(Site{region.name, access, bytes, counts_.sites.size()});
  sites_by_line_[line].push_back(&site);
  counts_.sites.push_back({line, std::string(module_.line(line)), std::string(region.name),
                           region.space(), access, bytes});
  return site;
}

void Tally::settle(Site& site) {
  SiteCounts& counts = counts_.sites[site.position];
  const bool is_shared = counts.space == Space::Shared;
  // Shared memory serves 128 bytes at a time: half a warp at 8 bytes each, and a quarter at 16.
  const int phase_lanes =
      is_shared ? std::min(warp_lanes, banks * bank_bytes / site.bytes) : warp_lanes;
  size_t requests = 0;
  for (const std::vector<int64_t>& offsets : site.offsets) {
    requests = std::max(requests, offsets.size());
    counts.traffic.bytes += std::ssize(offsets) * site.bytes;
  }
  counts.traffic.requests += requests;
  std::array<int64_t, warp_lanes> phase{};
  for (size_t request = 0; request < requests; ++request) {
    for (int first = 0; first < warp_lanes; first += phase_lanes) {
      size_t active = 0;
      for (const std::vector<int64_t>& offsets :
           std::span(site.offsets).subspan(first, phase_lanes)) {
        if (request < offsets.size()) {
          phase[active++] = offsets[request];
        }
      }
      (is_shared ? add_conflicts : add_sectors)({phase.data(), active}, site.bytes, counts.traffic);
    }
  }
  for (std::vector<int64_t>& offsets : site.offsets) {
    offsets.clear();
  }
  site.is_pending = false;
}

}  // namespace weft::sim
