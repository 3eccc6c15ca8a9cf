#include "runtime/team.h"

#include <omp.h>
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>

#include "runtime/error.h"

namespace weft::runtime {
namespace {

/// After this many looks at an idle team's mailbox, a thread lets others have its core.
constexpr int spins_before_yielding = 4000;

struct Job {
  Member member;
  void* shared;
};

/// Threads that stay together over many jobs. The first to arrive leads: it runs the serial code
/// and posts each job. It never waits for a thread that has not joined in, so any team will do.
struct Team {
  weft_rt_worker worker;
  void* closure;
  weft_rt_work* work;
  int threads;
  int leader;
  int32_t status;
  MessageBuffer message;
  std::atomic<bool> has_leader;
  alignas(64) std::atomic<uint64_t> postings;  // Odd while a job is open.
  Job job;                                     // The open one; empty when all is done.
  alignas(64) std::atomic<int> helpers;        // The threads that may be looking at it.
};

weft_team custom_team{};
bool is_forked_child = false;
thread_local bool is_team_member = false;
thread_local Team* led_team = nullptr;

/// A child has none of its parent's threads, and libgomp would wait for them forever. It may set a
/// team of its own.
[[gnu::constructor]] void watch_for_fork() {
  pthread_atfork(nullptr, nullptr, [] {
    is_forked_child = true;
    custom_team = {};
    led_team = nullptr;
  });
}

void take_part(const Job& job, int thread) {
  is_team_member = true;
  job.member(job.shared, thread);
  is_team_member = false;
}

void start_threads(int threads, Member member, void* shared) {
  if (custom_team.start != nullptr) {
    custom_team.start(custom_team.user, threads, member, shared);
  } else {
    // Always the whole team: for a smaller one, libgomp ends the spare threads.
#pragma omp parallel
    member(shared, omp_get_thread_num());
  }
}

template <typename Condition>
void wait_until(const Condition& condition) {
  for (int spins = 0; !condition(); spins = std::min(spins + 1, spins_before_yielding)) {
    if (spins == spins_before_yielding) {
      sched_yield();
    }
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
  }
}

void hand_to_team(Team& team, const Job& job) {
  team.job = job;
  ++team.postings;
  led_team = nullptr;
  take_part(job, team.leader);
  led_team = &team;
  ++team.postings;
  wait_until([&] { return team.helpers == 0; });
}

void help_team(Team& team, int thread) {
  for (uint64_t seen = 0;;) {
    uint64_t posting = 0;
    wait_until([&] { return (posting = team.postings) % 2 == 1 && posting != seen; });
    seen = posting;
    ++team.helpers;
    const bool is_open = team.postings == posting;
    const Job job = is_open ? team.job : Job();
    if (job.member != nullptr) {
      take_part(job, thread);
    }
    --team.helpers;
    if (is_open && job.member == nullptr) {
      return;
    }
  }
}

void join_team(void* shared, int thread) {
  Team& team = *static_cast<Team*>(shared);
  if (team.has_leader.exchange(true)) {
    help_team(team, thread);
    return;
  }
  team.leader = thread;
  led_team = &team;
  team.status = team.worker(team.closure, team.work);
  led_team = nullptr;
  if (team.status != WEFT_OK) {
    team.message = thread_message();
  }
  team.job = {};
  ++team.postings;
}

}  // namespace

int available_threads() {
  if (is_team_member) {
    return 1;
  }
  if (led_team != nullptr) {
    return led_team->threads;
  }
  if (custom_team.start != nullptr) {
    return custom_team.threads;
  }
  return is_forked_child || omp_in_parallel() != 0 ? 1 : omp_get_max_threads();
}

void run_members(int threads, Member member, void* shared) {
  Job job{member, shared};
  if (led_team != nullptr) {
    hand_to_team(*led_team, job);
    return;
  }
  start_threads(
      threads, [](void* started, int thread) { take_part(*static_cast<Job*>(started), thread); },
      &job);
}

int32_t lead_team(int threads, weft_rt_worker worker, void* closure, weft_rt_work* work) {
  Team team{.worker = worker, .closure = closure, .work = work, .threads = threads};
  start_threads(threads, join_team, &team);
  if (team.status != WEFT_OK) {
    thread_message() = team.message;
  }
  return team.status;
}

bool leads_team() {
  return led_team != nullptr;
}

}  // namespace weft::runtime

void weft_set_team(const weft_team* team) {
  weft::runtime::custom_team = team != nullptr ? *team : weft_team{};
}
