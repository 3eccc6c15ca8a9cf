#include "bench/harness/rounds.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <thread>

namespace weft::bench {
namespace {

constexpr double sample_seconds = 0.012;
constexpr double warm_up_seconds = 0.004;
/// Longer than the threads of OpenBLAS and OpenMP spin after a call, as run.py sets them.
constexpr std::chrono::milliseconds quiet_time(3);

/// Gives the seconds that the fastest call took.
double warm_up(const Contender& contender) {
  double total = seconds_taken(contender.run);
  double fastest = total;
  while (total < warm_up_seconds) {
    const double seconds = seconds_taken(contender.run);
    fastest = std::min(fastest, seconds);
    total += seconds;
  }
  return fastest;
}

class Collector : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      seconds.push_back(run.real_accumulated_time / static_cast<double>(run.iterations));
    }
  }

  std::vector<double> seconds;  // In the order of registration.
};

void register_sample(const Contender& contender, double call_seconds) {
  const auto sample = [&contender, call_seconds](benchmark::State& state) {
    std::this_thread::sleep_for(quiet_time);
    if (call_seconds < 2 * sample_seconds) {  // A longer call warms the machine up by itself.
      warm_up(contender);
    }
    for ([[maybe_unused]] const auto iteration : state) {
      contender.run();
    }
  };
  benchmark::RegisterBenchmark(contender.name.c_str(), sample)
      ->Iterations(1 + static_cast<int64_t>(sample_seconds / call_seconds))
      ->UseRealTime();
}

}  // namespace

std::vector<std::vector<double>> time_in_rounds(const Contenders& contenders, int rounds) {
  std::vector<double> call_seconds;
  for (const Contender& contender : contenders) {
    call_seconds.push_back(warm_up(contender));
  }
  // Each round starts one place later, so that no contender always comes first.
  std::vector<size_t> order;
  for (int round = 0; round < rounds; ++round) {
    for (size_t place = 0; place < contenders.size(); ++place) {
      order.push_back((round + place) % contenders.size());
      register_sample(contenders[order.back()], call_seconds[order.back()]);
    }
  }
  Collector collector;
  benchmark::RunSpecifiedBenchmarks(&collector, ".");
  benchmark::ClearRegisteredBenchmarks();

  std::vector<std::vector<double>> samples(contenders.size());
  for (size_t i = 0; i < order.size(); ++i) {
    samples[order[i]].push_back(collector.seconds.at(i));
  }
  return samples;
}

}  // namespace weft::bench
