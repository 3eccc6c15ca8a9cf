// Ends the process in good order when its work cannot be asked to stop: neither LLVM nor a running
// kernel can be interrupted.
#pragma once

#include <csignal>
#include <functional>
#include <thread>

#include "tools/timing.h"

namespace weft::tools {

/// There may be one at a time.
class Watchdog {
 public:
  /// Gets whether a signal was the cause, and gives the exit status. It runs on another thread.
  using Finish = std::function<int(bool interrupted)>;

  /// On SIGINT or SIGTERM, or at `deadline`, calls `finish` and exits.
  Watchdog(Clock::time_point deadline, Finish finish);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

  /// Calls it off. If `finish` has begun, this does not return.
  ~Watchdog();

 private:
  void watch(const std::stop_token& stop, Clock::time_point deadline) const;

  Finish finish_;
  struct sigaction earlier_interrupt_{};
  struct sigaction earlier_terminate_{};
  std::jthread thread_;
};

}  // namespace weft::tools
