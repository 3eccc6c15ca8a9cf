#include "tools/timing.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace weft::tools {
namespace {

constexpr double least_batch_seconds = 1e-3;
constexpr double total_seconds = 0.5;
constexpr size_t min_samples = 5;
/// Filling the caches is a small part of a call that is longer than this.
constexpr double long_call_seconds = 0.05;

}  // namespace

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

double time_on_host(const std::function<void()>& work) {
  const Clock::time_point start = Clock::now();
  work();
  return seconds_since(start);
}

Stopwatch::Stopwatch(std::function<void()> work, Timer timer)
    : work_(std::move(work)), timer_(std::move(timer)) {
  for (;; batch_ *= 2) {
    batch_seconds_ = time_batch();
    if (batch_seconds_ < 10 * least_batch_seconds) {
      // A batch that starts the threads, or is interrupted, says little about the next.
      batch_seconds_ = std::min(batch_seconds_, time_batch());
    }
    if (batch_seconds_ >= least_batch_seconds) {
      return;
    }
  }
}

double Stopwatch::sample() const {
  return time_batch() / static_cast<double>(batch_);
}

double Stopwatch::warm_sample() const {
  if (batch_seconds_ < long_call_seconds) {
    work_();
  }
  return sample();
}

std::vector<double> Stopwatch::samples() const {
  std::vector<double> samples;
  const Clock::time_point start = Clock::now();
  while (samples.size() < min_samples || seconds_since(start) < total_seconds) {
    samples.push_back(sample());
  }
  std::ranges::sort(samples);
  return samples;
}

double Stopwatch::time_batch() const {
  return timer_([&] {
    for (int64_t call = 0; call < batch_; ++call) {
      work_();
    }
  });
}

std::string with_unit(double seconds) {
  if (seconds < 1e-3) {
    return fmt::format("{:.4g} us", seconds * 1e6);
  }
  return seconds < 1 ? fmt::format("{:.4g} ms", seconds * 1e3) : fmt::format("{:.4g} s", seconds);
}

}  // namespace weft::tools
