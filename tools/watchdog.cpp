#include "tools/watchdog.h"

#include <semaphore.h>

#include <atomic>
#include <cstdlib>
#include <ctime>
#include <utility>

namespace weft::tools {
namespace {

// A signal handler can reach nothing but globals, and may post a semaphore.
sem_t wake_up;
std::atomic<bool> is_interrupted;

void on_signal(int /*signal*/) {
  is_interrupted = true;
  sem_post(&wake_up);
}

}  // namespace

Watchdog::Watchdog(Clock::time_point deadline, Finish finish) : finish_(std::move(finish)) {
  sem_init(&wake_up, 0, 0);
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, &earlier_interrupt_);
  sigaction(SIGTERM, &action, &earlier_terminate_);
  thread_ = std::jthread([this, deadline](const std::stop_token& stop) { watch(stop, deadline); });
}

Watchdog::~Watchdog() {
  thread_.request_stop();
  sem_post(&wake_up);
  thread_.join();
  sigaction(SIGINT, &earlier_interrupt_, nullptr);
  sigaction(SIGTERM, &earlier_terminate_, nullptr);
}

void Watchdog::watch(const std::stop_token& stop, Clock::time_point deadline) const {
  const auto whole = std::chrono::floor<std::chrono::seconds>(deadline.time_since_epoch());
  const timespec limit{whole.count(),
                       std::chrono::nanoseconds(deadline.time_since_epoch() - whole).count()};
  while (!stop.stop_requested() && !is_interrupted && Clock::now() < deadline) {
    sem_clockwait(&wake_up, CLOCK_MONOTONIC, &limit);
  }
  if (!stop.stop_requested()) {
    // No destructor may run, since the other threads are still at work.
    std::_Exit(finish_(is_interrupted));
  }
}

}  // namespace weft::tools
