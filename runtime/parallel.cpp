// Parallel loops. The iterations are cut into grains, and each thread owns one contiguous share of
// them, the same on every call, so its part of the data stays in its cache. It works from the
// front of its share, and when that is empty it steals from the back of the others'.
#include <algorithm>
#include <array>
#include <atomic>

#include "runtime/abi.h"
#include "runtime/error.h"
#include "runtime/team.h"

namespace weft::runtime {
namespace {

/// Starting and joining a team takes about 2 us, and the data must then move between caches.
constexpr float least_shared_nanoseconds = 8000;
/// The same for a team that is standing by, which takes a loop within a few cache misses.
constexpr float least_handed_nanoseconds = 1500;
/// Claiming a grain is an atomic operation, which a shorter grain would not pay for.
constexpr float least_grain_nanoseconds = 400;
constexpr int most_grains_per_share = 256;
constexpr int most_shares = 256;

/// The grains of one share that nobody has claimed.
struct alignas(8) Unclaimed {
  uint32_t front;
  uint32_t back;
};

struct alignas(64) Share {
  Unclaimed grains;  // Accessed atomically. Not a std::atomic, which would zero unused shares too.
};

struct Grains {
  uint32_t first = 0;
  uint32_t count = 0;
};

struct Loop {
  weft_rt_worker worker;
  void* closure;
  int64_t begin;
  uint64_t iterations;
  uint32_t grain_count;
  int share_count;
  bool is_posted;  // To a team whose leader may be any thread, and has to see it done.
  std::atomic<int32_t> status;
  MessageBuffer message;  // Of the first worker that failed.
  std::array<Share, most_shares> shares;
};

/// Where part `part` starts when `total` things are cut into `parts` nearly equal ones.
uint64_t boundary(uint64_t total, uint64_t parts, uint64_t part) {
  return total / parts * part + total % parts * part / parts;
}

/// A claim is a fraction of what is left, so there are few claims and the last ones are small.
/// The cap keeps the first one from hiding most of an uneven share's work from thieves.
Grains claim(Share& share, bool from_front) {
  const std::atomic_ref<Unclaimed> grains(share.grains);
  Unclaimed seen = grains.load(std::memory_order_relaxed);
  while (seen.front < seen.back) {
    const uint32_t count =
        std::clamp<uint32_t>((seen.back - seen.front) / 3, 1, most_grains_per_share / 8);
    const Unclaimed rest = from_front ? Unclaimed{seen.front + count, seen.back}
                                      : Unclaimed{seen.front, seen.back - count};
    if (grains.compare_exchange_weak(seen, rest, std::memory_order_relaxed)) {
      return {from_front ? seen.front : rest.back, count};
    }
  }
  return {};
}

void divide(Loop& loop, int threads, float nanoseconds) {
  const int shares = std::min(threads, most_shares);
  const float most_grains = static_cast<float>(shares * most_grains_per_share);
  // In this order, std::min also replaces a NaN.
  const float grains = std::min(most_grains, nanoseconds / least_grain_nanoseconds);
  loop.grain_count = std::min(loop.iterations, static_cast<uint64_t>(grains));
  loop.share_count = std::min(shares, static_cast<int>(loop.grain_count));
  for (int share = 0; share < loop.share_count; ++share) {
    loop.shares[share].grains = {
        static_cast<uint32_t>(boundary(loop.grain_count, loop.share_count, share)),
        static_cast<uint32_t>(boundary(loop.grain_count, loop.share_count, share + 1))};
  }
}

}  // namespace
}  // namespace weft::runtime

struct weft_rt_work {
  weft::runtime::Loop* loop = nullptr;  // Null when one thread runs all of [begin, end).
  int thread = 0;
  int emptied_shares = 0;
  int64_t begin = 0;
  int64_t end = 0;
};

namespace weft::runtime {
namespace {

void run_member(void* shared, int thread) {
  Loop& loop = *static_cast<Loop*>(shared);
  if (thread >= loop.share_count && !loop.is_posted) {
    return;
  }
  weft_rt_work work{.loop = &loop, .thread = thread};
  const int32_t status = loop.worker(loop.closure, &work);
  int32_t none = WEFT_OK;
  if (status != WEFT_OK && loop.status.compare_exchange_strong(none, status)) {
    loop.message = thread_message();
  }
}

/// A team that turns out smaller than `threads` steals the shares that have no owner.
[[gnu::noinline]] int32_t run_on_team(weft_rt_worker worker, void* closure, int64_t begin,
                                      uint64_t iterations, int threads, float nanoseconds) {
  Loop loop;
  loop.worker = worker;
  loop.closure = closure;
  loop.begin = begin;
  loop.iterations = iterations;
  loop.is_posted = leads_team();
  divide(loop, threads, nanoseconds);
  run_members(threads, run_member, &loop);
  if (loop.status != WEFT_OK) {
    thread_message() = loop.message;
  }
  return loop.status;
}

bool claim_range(weft_rt_work& work) {
  Loop& loop = *work.loop;
  for (; work.emptied_shares < loop.share_count; ++work.emptied_shares) {
    if (loop.status.load(std::memory_order_relaxed) != WEFT_OK) {
      break;
    }
    Share& share = loop.shares[(work.thread + work.emptied_shares) % loop.share_count];
    if (const Grains grains = claim(share, work.emptied_shares == 0); grains.count > 0) {
      const auto start_of = [&](uint32_t grain) {
        return static_cast<int64_t>(loop.begin +
                                    boundary(loop.iterations, loop.grain_count, grain));
      };
      work.begin = start_of(grains.first);
      work.end = start_of(grains.first + grains.count);
      return true;
    }
  }
  return false;
}

}  // namespace
}  // namespace weft::runtime

int32_t weft_rt_parallel(weft_rt_worker worker, void* closure, int64_t begin, int64_t end,
                         float nanoseconds) {
  using namespace weft::runtime;
  if (begin >= end) {
    return WEFT_OK;
  }
  const uint64_t iterations = static_cast<uint64_t>(end) - static_cast<uint64_t>(begin);
  const bool is_short = iterations == 1 || nanoseconds < (leads_team() ? least_handed_nanoseconds
                                                                       : least_shared_nanoseconds);
  if (const int threads = is_short ? 1 : available_threads(); threads > 1) {
    return run_on_team(worker, closure, begin, iterations, threads, nanoseconds);
  }
  weft_rt_work work{.begin = begin, .end = end};
  return worker(closure, &work);
}

int32_t weft_rt_team(weft_rt_worker worker, void* closure, int64_t begin, int64_t end,
                     float nanoseconds) {
  using namespace weft::runtime;
  weft_rt_work work{.begin = begin, .end = end};
  const int threads = nanoseconds < least_handed_nanoseconds ? 1 : available_threads();
  return threads == 1 ? worker(closure, &work) : lead_team(threads, worker, closure, &work);
}

int32_t weft_rt_next(weft_rt_work* work, int64_t* range) {
  if (work->loop != nullptr ? !weft::runtime::claim_range(*work) : work->begin == work->end) {
    return 0;
  }
  range[0] = work->begin;
  range[1] = work->end;
  work->begin = work->end;
  return 1;
}
