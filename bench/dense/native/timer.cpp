// Calls operators, and times entries with Google Benchmark.
#include <benchmark/benchmark.h>

#include <vector>

#include "bench/dense/native/operator.h"

namespace weft::bench {
namespace {

class Collector : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    seconds = runs.front().real_accumulated_time;
  }

  double seconds = 0;
};

}  // namespace

/// The arguments are an operator, its input and its output.
extern "C" int operator_run(void** arguments) {
  const Operator& run = *static_cast<Operator*>(arguments[0]);
  run(static_cast<float*>(arguments[1]), static_cast<float*>(arguments[2]));
  return 0;
}

/// The arguments are a kernel's `run` function, its prepared state, its input and its output.
extern "C" int prepared_run(void** arguments) {
  return reinterpret_cast<int (*)(void*, void*, void*)>(arguments[0])(arguments[1], arguments[2],
                                                                      arguments[3]);
}

extern "C" void operator_release(Operator* released) {
  delete released;
}

extern "C" double seconds_for_calls(Entry* entry, void** arguments, int64_t calls) {
  const auto repeat = [&](benchmark::State& state) {
    for ([[maybe_unused]] const auto iteration : state) {
      entry(arguments);
    }
  };
  benchmark::RegisterBenchmark("entry", repeat)->Iterations(calls)->UseRealTime();
  Collector collector;
  benchmark::RunSpecifiedBenchmarks(&collector, ".");
  benchmark::ClearRegisteredBenchmarks();
  return collector.seconds;
}

}  // namespace weft::bench
