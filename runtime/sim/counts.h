// What the simulator counts. These numbers stand in for timings where there is no GPU.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace weft::sim {

enum class Space : uint8_t { Global, Shared };

/// An asynchronous copy is a load from global memory and a store to shared memory.
enum class Access : uint8_t { Load, Store, Atomic };

struct Traffic {
  int64_t requests = 0;  // One instruction of one warp.
  int64_t bytes = 0;     // Over all lanes, even where they share an address.

  int64_t sectors = 0;  // Of 32 bytes of global memory, summed over requests. Nothing is cached.
  int64_t least_sectors = 0;  // The same, had each request's bytes been adjacent and aligned.

  int64_t bank_conflicts = 0;  // Extra passes over shared memory.

  /// 1 if accesses are fully coalesced, and 1/8 if each 4 bytes have a sector to themselves.
  double coalescing() const;

  Traffic& operator+=(const Traffic& other);
};

/// The accesses of one kind and size that one line makes to one buffer.
struct SiteCounts {
  int line = 0;
  std::string code;
  std::string buffer;  // The name of the kernel's parameter, or of the part of shared memory.
  Space space = Space::Global;
  Access access = Access::Load;
  int lane_bytes = 0;
  Traffic traffic;
};

struct KernelCounts {
  std::string name;
  int64_t launches = 0;
  int64_t blocks = 0;
  int64_t threads = 0;
  int64_t grid_barriers = 0;
  int64_t block_barriers = 0;  // Each counts once for its block.
  int64_t warp_barriers = 0;   // This and the next two count once for their lanes.
  int64_t shuffles = 0;
  int64_t mma = 0;

  int64_t work = 0;          // Accesses of global and shared memory, by all threads.
  int64_t busiest_work = 0;  // By the busiest thread of each launch, summed over launches.

  std::vector<SiteCounts> sites;

  /// Of all buffers, or of the one named.
  Traffic traffic(Space space, std::string_view buffer = {}) const;

  /// The share of the work that is serial, however many cores there are.
  double busiest_share() const;

  KernelCounts& operator+=(const KernelCounts& other);
};

struct CopyCounts {
  int64_t calls = 0;
  int64_t bytes = 0;
};

struct Counts {
  std::vector<KernelCounts> kernels;  // By name, in the order of their first launches.
  CopyCounts to_device;
  CopyCounts to_host;
  int64_t allocations = 0;
  int64_t waits = 0;              // Of the host, for a stream, an event or the context.
  std::set<const void*> streams;  // That work was put on.

  KernelCounts total() const;
};

/// A report for people: each kernel, and a table of its sites.
std::string to_string(const Counts& counts);

}  // namespace weft::sim
