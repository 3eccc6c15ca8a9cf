// The threads that run parallel loops: OpenMP's, the caller's own, or a team that is standing by.
#pragma once

#include <cstdint>

#include "runtime/abi.h"

namespace weft::runtime {

using Member = void (*)(void* shared, int thread);

/// How many threads a loop that starts here may have. A loop inside another has one.
int available_threads();

/// Calls `member` on up to `threads` threads, and waits for them.
void run_members(int threads, Member member, void* shared);

/// Runs `worker` on one thread of a team, whose others stand by for each `run_members` in it. That
/// need not be this thread, which gets the status and the message.
int32_t lead_team(int threads, weft_rt_worker worker, void* closure, weft_rt_work* work);

/// Whether this thread is such a leader. It is then the only one that is sure to become a member.
bool leads_team();

}  // namespace weft::runtime
