// Times calls of a kernel.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace weft::tools {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start);

/// Gives the seconds that some work takes.
using Timer = std::function<double(const std::function<void()>&)>;

double time_on_host(const std::function<void()>& work);

/// Times short calls in batches, so that the clock's own cost does not count.
class Stopwatch {
 public:
  /// Runs `work` a few times to find the size of a batch.
  explicit Stopwatch(std::function<void()> work, Timer timer = time_on_host);

  /// The seconds of one call.
  double sample() const;

  /// The same after other code has run, which has taken over the caches.
  double warm_sample() const;

  /// Half a second of samples, in rising order.
  std::vector<double> samples() const;

 private:
  double time_batch() const;

  std::function<void()> work_;
  Timer timer_;
  int64_t batch_ = 1;
  double batch_seconds_ = 0;
};

/// Such as `1.234 ms`.
std::string with_unit(double seconds);

}  // namespace weft::tools
