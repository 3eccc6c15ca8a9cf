#include "tests/fuzz/sleeping_team.h"

#include <thread>
#include <vector>

#include <weft/runtime.h>

namespace weft::fuzz {
namespace {

void start_in_turn(void* /*user*/, int threads, void (*member)(void*, int), void* loop) {
  for (int thread = threads; thread-- > 0;) {
    member(loop, thread);
  }
}

void start_together(void* starts_left, int threads, void (*member)(void*, int), void* loop) {
  if (--*static_cast<int64_t*>(starts_left) < 0) {
    start_in_turn(nullptr, threads, member, loop);
    return;
  }
  std::vector<std::jthread> team;
  team.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) {
    team.emplace_back(member, loop, thread);
  }
}

}  // namespace

SleepingTeam::SleepingTeam(int threads) {
  const weft_team team = {.start = start_together, .threads = threads, .user = &starts_left_};
  weft_set_team(&team);
}

SleepingTeam::~SleepingTeam() {
  const weft_team alone = {.start = start_in_turn, .threads = 1};
  weft_set_team(&alone);
}

}  // namespace weft::fuzz
