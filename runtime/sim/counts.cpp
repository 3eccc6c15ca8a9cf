#include "runtime/sim/counts.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tuple>

namespace weft::sim {
namespace {

auto identity(const SiteCounts& site) {
  return std::tie(site.line, site.space, site.buffer, site.access, site.lane_bytes, site.code);
}

std::string row_of(const SiteCounts& site) {
  constexpr std::array verbs{"load", "store", "atomic"};
  const Traffic& traffic = site.traffic;
  const std::string cost = site.space == Space::Global
                               ? fmt::format("{} sectors, {:.0f}% coalesced", traffic.sectors,
                                             100 * traffic.coalescing())
                               : fmt::format("{} bank conflicts", traffic.bank_conflicts);
  return fmt::format("  {:>5}  {:<16} {:<6} {:>2} B {:>10} {:>12}  {}\n", site.line, site.buffer,
                     verbs[static_cast<int>(site.access)], site.lane_bytes, traffic.requests,
                     traffic.bytes, cost);
}

std::string report_of(const KernelCounts& kernel) {
  std::string text = fmt::format(
      "{}\n  launches {}, blocks {}, threads {}; the busiest thread did {:.2g}% of the work\n"
      "  grid barriers {}, block barriers {}, warp barriers {}, shuffles {}, mma {}\n",
      kernel.name, kernel.launches, kernel.blocks, kernel.threads, 100 * kernel.busiest_share(),
      kernel.grid_barriers, kernel.block_barriers, kernel.warp_barriers, kernel.shuffles,
      kernel.mma);
  text += fmt::format("  {:>5}  {:<16} {:<11} {:>10} {:>12}\n", "line", "buffer", "access",
                      "requests", "bytes");
  for (const SiteCounts& site : kernel.sites) {
    text += row_of(site);
  }
  return text;
}

}  // namespace

double Traffic::coalescing() const {
  return sectors == 0 ? 1 : static_cast<double>(least_sectors) / sectors;
}

Traffic& Traffic::operator+=(const Traffic& other) {
  requests += other.requests;
  bytes += other.bytes;
  sectors += other.sectors;
  least_sectors += other.least_sectors;
  bank_conflicts += other.bank_conflicts;
  return *this;
}

Traffic KernelCounts::traffic(Space space, std::string_view buffer) const {
  Traffic sum;
  for (const SiteCounts& site : sites) {
    if (site.space == space && (buffer.empty() || site.buffer == buffer)) {
      sum += site.traffic;
    }
  }
  return sum;
}

double KernelCounts::busiest_share() const {
  return work == 0 ? 0 : static_cast<double>(busiest_work) / work;
}

KernelCounts& KernelCounts::operator+=(const KernelCounts& other) {
  launches += other.launches;
  blocks += other.blocks;
  threads += other.threads;
  grid_barriers += other.grid_barriers;
  block_barriers += other.block_barriers;
  warp_barriers += other.warp_barriers;
  shuffles += other.shuffles;
  mma += other.mma;
  work += other.work;
  busiest_work += other.busiest_work;
  for (const SiteCounts& site : other.sites) {
    const auto place = std::ranges::lower_bound(sites, identity(site), {}, identity);
    if (place != sites.end() && identity(*place) == identity(site)) {
      place->traffic += site.traffic;
    } else {
      sites.insert(place, site);
    }
  }
  return *this;
}

KernelCounts Counts::total() const {
  KernelCounts sum;
  for (const KernelCounts& kernel : kernels) {
    sum += kernel;
  }
  return sum;
}

std::string to_string(const Counts& counts) {
  std::string text;
  for (const KernelCounts& kernel : counts.kernels) {
    text += report_of(kernel);
  }
  return text + fmt::format(
                    "host\n  copies to the device {} ({} bytes), from it {} ({} bytes), "
                    "allocations {}, waits {}\n",
                    counts.to_device.calls, counts.to_device.bytes, counts.to_host.calls,
                    counts.to_host.bytes, counts.allocations, counts.waits);
}

}  // namespace weft::sim
